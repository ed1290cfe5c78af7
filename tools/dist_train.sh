#!/usr/bin/env bash
# Trains with N ranks on this node: NCCL on GPUs, gloo without them.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 CONFIG N [train options]" >&2; exit 2; }
exec bash "$(dirname "$0")/launch.sh" "$2" train.py "$1" "${@:3}"
