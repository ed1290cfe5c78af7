#!/usr/bin/env bash
# Trains with N ranks on this node: NCCL on GPUs, gloo without them.
# For several nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT, as in mmseg.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: $0 CONFIG N [train options]" >&2
  exit 2
fi

exec "${PYTHON:-python}" -m torch.distributed.run \
  --nnodes="${NNODES:-1}" \
  --node_rank="${NODE_RANK:-0}" \
  --master_addr="${MASTER_ADDR:-127.0.0.1}" \
  --master_port="${PORT:-29500}" \
  --nproc_per_node="$2" \
  "$(dirname "$0")/train.py" "$1" --launcher pytorch "${@:3}"
