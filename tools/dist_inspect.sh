#!/usr/bin/env bash
# Inspects with N ranks: those of srun inside a Slurm job, and otherwise torchrun's. Run it again to resume.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 PHOTOS N --out DIR [inspect options]" >&2; exit 2; }
command=(-m mmseg_shm inspect "$1" "${@:3}")
if [ -n "${SLURM_JOB_ID:-}" ]; then
  srun --ntasks="$2" "${PYTHON:-python}" "${command[@]}" --launcher slurm || echo "A rank failed." >&2
else
  bash "$(dirname "$0")/launch.sh" "$2" inspect_rank.py "$1" "${@:3}" || echo "A rank failed." >&2
fi
# One process takes over what the ranks have done, does what they have left, and writes the report.
[ "${NODE_RANK:-0}" != 0 ] || exec "${PYTHON:-python}" "${command[@]}"
