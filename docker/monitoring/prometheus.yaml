global:
  scrape_interval: 5s

scrape_configs:
  - job_name: klamm
    static_configs:
      - targets: [klamm-1:9404, klamm-2:9404, klamm-3:9404]
