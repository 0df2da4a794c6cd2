global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: ucentral
    static_configs:
      - {targets: ["fabric:9101"], labels: {instance: leaf-1}}
      - {targets: ["fabric:9102"], labels: {instance: leaf-2}}
      - {targets: ["fabric:9103"], labels: {instance: leaf-3}}
      - {targets: ["fabric:9104"], labels: {instance: leaf-4}}
      - {targets: ["fabric:9105"], labels: {instance: spine-1}}
      - {targets: ["fabric:9106"], labels: {instance: spine-2}}
