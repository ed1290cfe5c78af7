#!/usr/bin/env bash
# Starts N ranks of a tool, for dist_train.sh and dist_test.sh.
# For several nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT, as in mmseg.
set -euo pipefail
# After SIGTERM, torchrun would kill a rank in 30 seconds, in which a large checkpoint is not always written.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-300}
exec "${PYTHON:-python}" -m torch.distributed.run \
  --nnodes="${NNODES:-1}" \
  --node_rank="${NODE_RANK:-0}" \
  --master_addr="${MASTER_ADDR:-127.0.0.1}" \
  --master_port="${PORT:-29500}" \
  --nproc_per_node="$1" \
  "$(dirname "$0")/$2" --launcher pytorch "${@:3}"
