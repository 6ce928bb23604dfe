# shellcheck shell=bash
# What the stand-ins for Kafka's tools share. Like those, they end with status 1 on any failure.
set -euo pipefail

readonly UNREACHABLE=5
server=
patience_ms=60000
# For a broker with TLS or SASL.
access=()
# The arguments that are the tool's own, with each --NAME=VALUE in two.
arguments=()

fail() {
  echo "${0##*/}: $1" >&2
  exit 1
}

unsupported() {
  fail "this stand-in for Kafka's tool does not take '$1'; see klamm --help for more"
}

# Runs a klamm command. Init containers count on Kafka's tools to wait for a broker that is not up yet.
ask() {
  local errors status
  while true; do
    { errors=$(klamm "$1" --bootstrap-server "$server" "${access[@]}" "${@:2}" 2>&1 >&3) && return || status=$?; } 3>&1
    ((status == UNREACHABLE && SECONDS * 1000 < patience_ms)) || fail "${errors#klamm: }"
    sleep 0.2
  done
}

while (($#)); do
  case $1 in
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --bootstrap-server | -b)
      server=${2-}
      shift 2 || true
      [[ $server ]] || break
      ;;
    --command-config)
      [[ -r ${2-} ]] || fail "cannot read the file '${2-}'"
      given=$(sed -n 's/^[[:space:]]*default\.api\.timeout\.ms[[:space:]=:]*0*\([0-9][0-9]*\).*/\1/p' "$2" | tail -n 1)
      patience_ms=${given:-$patience_ms}
      access=(--command-config "$2")
      shift 2
      ;;
    *)
      arguments+=("$1")
      shift
      ;;
  esac
done
[[ $server ]] || fail "--bootstrap-server must be given"
# Kafka's clients take a listener's name before an address.
server=$(sed -E 's#[A-Za-z0-9_-]+://##g' <<< "$server")
set -- "${arguments[@]}"
