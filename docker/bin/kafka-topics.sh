#!/bin/bash
# Stands in for Kafka's tool of this name: --list, --create, --describe and --delete.
# shellcheck source=docker/bin/tool.bash
source "$(dirname "$(realpath "$0")")/tool.bash"

action='' topic='' internal=(--internal) options=()
while (($#)); do
  case $1 in
    --list | --create | --describe | --delete) action+=$1 ;;
    --exclude-internal) internal=() ;;
    --if-not-exists | --if-exists) options+=("$1") ;;
    --topic | --partitions | --replication-factor | --config)
      (($# > 1)) || fail "$1 needs a value"
      [[ $1 != --topic || -z $topic ]] || fail "--topic can be given only once"
      if [[ $1 == --topic ]]; then topic=$2; else options+=("$1=$2"); fi
      shift
      ;;
    *) unsupported "$1" ;;
  esac
  shift
done

# As in Kafka, --topic is a regular expression in which a comma means "or", but for --create.
matching() {
  local any_of=${topic:-.*}
  any_of=${any_of// /} any_of=${any_of//,/|}
  ask topic list "${internal[@]}" |
    pattern="^($any_of)\$" awk 'NR > 1 && $1 ~ ENVIRON["pattern"] { print $1 }' || exit 1
}

case $action in
  --list) matching ;;
  --create)
    [[ $topic ]] || fail "--create needs --topic"
    ask topic create "${options[@]}" -- "$topic"
    ;;
  --describe | --delete)
    [[ $topic || $action == --describe ]] || fail "--delete needs --topic"
    names=$(matching)
    [[ $names || -z $topic || ${options[*]} == *--if-exists* ]] || fail "Topic '$topic' does not exist as expected"
    for name in $names; do ask topic "${action#--}" -- "$name"; done
    ;;
  *) fail "give exactly one of --list, --create, --describe and --delete" ;;
esac
