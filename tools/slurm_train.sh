#!/usr/bin/env bash
# Trains as a Slurm job. Set GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS, as in mmseg.
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 PARTITION JOB_NAME CONFIG [train options]" >&2; exit 2; }
GPUS=${GPUS:-4}
GPUS_PER_NODE=${GPUS_PER_NODE:-$((GPUS < 4 ? GPUS : 4))}
read -ra more <<< "${SRUN_ARGS:-}"

# --signal warns a minute before the time limit, so that training saves a checkpoint.
exec srun --partition="$1" --job-name="$2" \
  --gres="gpu:$GPUS_PER_NODE" \
  --ntasks="$GPUS" \
  --ntasks-per-node="$GPUS_PER_NODE" \
  --cpus-per-task="${CPUS_PER_TASK:-5}" \
  --kill-on-bad-exit=1 \
  --signal=TERM@60 \
  ${more[@]+"${more[@]}"} \
  "${PYTHON:-python}" -u "$(dirname "$0")/train.py" "$3" --launcher slurm "${@:4}"
