#!/usr/bin/env bash
# Builds two stacks that users already have, adds the plugin as docs/clusters.md says, and runs the core tests.
# usage: other_stacks.sh [DIR]. It needs micromamba for the first.
set -euo pipefail
cd "$(dirname "$0")/.."
stacks=$(realpath -m "${1:-work_dirs/stacks}")

add_plugin_and_test() {
  local python=$1/bin/python
  "$python" -m pip list --format=freeze --exclude mmseg-shm > "$1/before.txt"
  "$python" -m pip install --quiet --no-deps .
  "$python" -m pip install --quiet --constraint "$1/before.txt" \
    ftfy regex huggingface-hub jinja2 onnx onnxruntime safetensors tqdm hypothesis psutil pytest scikit-image
  "$python" -m pytest --quiet tests/models tests/datasets/test_copy_paste.py tests/evaluation/test_scores.py \
    tests/engine/test_{checkpoints,training}.py tests/inspection/test_{measuring,with_models}.py tests/deployment \
    tests/test_entry_points.py::test_dist_train_with_two_ranks
}

if [ ! -d "$stacks/torch-2.1" ]; then
  micromamba create --quiet --yes --prefix "$stacks/torch-2.1" --channel conda-forge \
    python=3.10 "pytorch=2.1.*=cpu*" "mmcv=2.1.0=cpu*" "numpy<2" pip
  "$stacks/torch-2.1/bin/pip" install --quiet mmsegmentation mmdet opencv-python-headless "numpy<2" "setuptools<81"
fi
add_plugin_and_test "$stacks/torch-2.1"

if [ ! -d "$stacks/onedl" ]; then
  "${PYTHON:-python3}" -m venv "$stacks/onedl"
  "$stacks/onedl/bin/pip" install --quiet "$(grep ^torch== requirements.txt)" \
    onedl-mmengine onedl-mmcv onedl-mmsegmentation onedl-mmdetection
fi
add_plugin_and_test "$stacks/onedl"
