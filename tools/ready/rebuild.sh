#!/usr/bin/env bash
# Trains the ready model from the published sets in DATA, and writes WORK/ready.onnx. Run it again to resume.
set -euo pipefail
[ $# -eq 2 ] || { echo "usage: $0 DATA WORK" >&2; exit 2; }
python=${PYTHON:-python}
mkdir -p "$2"
export OPEN_CRACKS_ROOT=$(realpath "$1") OPEN_CRACKS_MASKS=$(realpath "$2")/masks
"$python" "$(dirname "$0")/make_masks.py" "$OPEN_CRACKS_ROOT" "$OPEN_CRACKS_MASKS"
"$python" -m mmseg_shm train light_r18_1xb24_open-cracks-320x320 --work-dir "$2" --resume
"$python" -m mmseg_shm export "$2/iter_12000.pth" --half --out "$2/ready.onnx"
