#!/usr/bin/env bash
# Tests with N ranks on this node: NCCL on GPUs, gloo without them.
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 CONFIG CHECKPOINT N [test options]" >&2; exit 2; }
exec bash "$(dirname "$0")/launch.sh" "$3" test.py "$1" "$2" "${@:4}"
