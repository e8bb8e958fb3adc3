# List every node by its own address, not through a load balancer: each counts only its own work.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: recado
    scrape_interval: 15s
    authorization:
      credentials_file: recado-admin-key # from: recado admin-key create --name prometheus
    static_configs:
      - targets: ["127.0.0.1:8080"]
