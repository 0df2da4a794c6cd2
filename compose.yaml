# The reference fabric and a Prometheus that scrapes it, at http://127.0.0.1:9090. Run `make image` first.
services:
  fabric:
    image: ucentral-lab:local
    command: [run-fabric]
    # The lab makes namespaces, mounts and links of its own.
    cap_add: [SYS_ADMIN, NET_ADMIN, NET_RAW, SYS_PTRACE]
    security_opt: ["apparmor:unconfined"]
    healthcheck:
      test: test -e /run/fabric-ready && ucentral-lab status
      interval: 10s
      start_period: 3m
  prometheus:
    image: ucentral-lab:local
    command: [prometheus, --config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/tmp/prometheus, --storage.tsdb.retention.time=1d]
    user: nobody
    ports: ["127.0.0.1:9090:9090"]
