#!/bin/bash
# Stands in for Kafka's tool of this name: cluster-id.
# shellcheck source=docker/bin/tool.bash
source "$(dirname "$(realpath "$0")")/tool.bash"

[[ $* == cluster-id ]] || unsupported "$*"
ask cluster | sed -n '1s/^Cluster /Cluster ID: /p'
