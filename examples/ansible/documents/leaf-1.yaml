# A leaf with 16 uplinks and 16 server ports.
unit:
  hostname: leaf-1
interfaces:
  - name: rail-1
    role: downstream
    vlan: {id: 101}
    ethernet:
      - {select-ports: [17-32], vlan-tag: un-tagged}
    ipv4:
      addressing: static
      subnet:
        - prefix: 10.10.1.1/25
third-party:
  fabric:
    version: 1
    role: leaf
    ports:
      - {select-ports: [1-32], speed: 100G, mtu: 9100}
    bgp:
      asn: 65101
      loopback: 10.1.0.11/32
      peer-groups:
        - {name: SPINES, select-ports: [1-16], bfd: true}
    roce:
      - {select-ports: [1-16], cable-length: 40m}
      - {select-ports: [17-32], cable-length: 5m}
