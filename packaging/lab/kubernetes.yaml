# The reference fabric and a Prometheus that scrapes it. `make kind` loads the image and applies this.
apiVersion: v1
kind: Pod
metadata:
  name: ucentral-lab
spec:
  automountServiceAccountToken: false
  hostAliases:
    - {ip: 127.0.0.1, hostnames: [fabric]}
  containers:
    - name: fabric
      image: ucentral-lab:local
      imagePullPolicy: Never
      command: [run-fabric]
      # The lab makes namespaces, mounts and links of its own. The AppArmor field needs Kubernetes 1.30.
      securityContext:
        capabilities:
          add: [SYS_ADMIN, NET_ADMIN, NET_RAW, SYS_PTRACE]
        appArmorProfile: {type: Unconfined}
      readinessProbe:
        exec:
          command: [sh, -c, "test -e /run/fabric-ready && ucentral-lab status"]
        periodSeconds: 10
        timeoutSeconds: 10
    - name: prometheus
      image: ucentral-lab:local
      imagePullPolicy: Never
      command: [prometheus, --config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/tmp/prometheus, --storage.tsdb.retention.time=1d]
      securityContext: {runAsUser: 65534, allowPrivilegeEscalation: false}
      ports:
        - {name: prometheus, containerPort: 9090}
