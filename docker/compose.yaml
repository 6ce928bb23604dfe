# One node. Clients on this machine use localhost:9092, and other containers klamm:19092.
name: klamm

services:
  klamm:
    build: { context: .., dockerfile: docker/Dockerfile }
    ports: ["127.0.0.1:9092:9092", "127.0.0.1:9404:9404"]
    volumes: ["data:/var/lib/kafka/data"]
    environment:
      KAFKA_LISTENERS: HOST://:9092,DOCKER://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,DOCKER://klamm:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT

volumes:
  data:
