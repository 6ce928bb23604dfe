# Three nodes, each a broker and a controller. Clients on this machine use localhost:9092 to 9094, and other containers
# klamm-1:19092 to klamm-3:19092. Prometheus is at localhost:9090, and Grafana at localhost:3000.
name: klamm-cluster

x-node: &node
  build: { context: .., dockerfile: docker/Dockerfile }

x-settings: &settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@klamm-1:9093,2@klamm-2:9093,3@klamm-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_INTER_BROKER_LISTENER_NAME: DOCKER
  KAFKA_LISTENERS: HOST://:9092,DOCKER://:19092,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_DEFAULT_REPLICATION_FACTOR: "3"
  KAFKA_MIN_INSYNC_REPLICAS: "2"

services:
  klamm-1:
    <<: *node
    ports: ["127.0.0.1:9092:9092", "127.0.0.1:9404:9404"]
    volumes: ["data-1:/var/lib/kafka/data"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "1"
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,DOCKER://klamm-1:19092

  klamm-2:
    <<: *node
    ports: ["127.0.0.1:9093:9092", "127.0.0.1:9405:9404"]
    volumes: ["data-2:/var/lib/kafka/data"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "2"
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9093,DOCKER://klamm-2:19092

  klamm-3:
    <<: *node
    ports: ["127.0.0.1:9094:9092", "127.0.0.1:9406:9404"]
    volumes: ["data-3:/var/lib/kafka/data"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "3"
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9094,DOCKER://klamm-3:19092

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/datasource.yaml:/etc/grafana/provisioning/datasources/klamm.yaml:ro
      - ./monitoring/dashboard.json:/etc/grafana/klamm.json:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/klamm.json

volumes:
  data-1:
  data-2:
  data-3:
