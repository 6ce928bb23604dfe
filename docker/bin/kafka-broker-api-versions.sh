#!/bin/bash
# Stands in for Kafka's tool of this name in a health check. It names the brokers, and leaves out their versions.
# shellcheck source=docker/bin/tool.bash
source "$(dirname "$(realpath "$0")")/tool.bash"

(($# == 0)) || unsupported "$1"
# Kafka's does not wait for a broker either.
patience_ms=0
ask cluster | awk -v RS= -F '\n' 'NR == 2 {
  for (row = 2; row <= NF; row++) {
    split($row, broker, " ")
    printf "%s (id: %s rack: %s) -> (\n)\n", broker[2], broker[1], broker[3] == "-" ? "null" : broker[3]
  }
}'
