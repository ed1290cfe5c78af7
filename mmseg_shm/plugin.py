"""Registers everything with mmseg. Configs name this module in ``custom_imports``."""

# ruff: noqa: F401
import mmseg_shm.data_plugin
import mmseg_shm.engine.console
import mmseg_shm.engine.hooks
import mmseg_shm.engine.loop
import mmseg_shm.engine.optimisation
import mmseg_shm.engine.runner
import mmseg_shm.engine.visualizer
import mmseg_shm.engine.work_folder
import mmseg_shm.evaluation.metric
import mmseg_shm.inference.card_hook
import mmseg_shm.inference.loops
import mmseg_shm.models
import mmseg_shm.weights.loading
from mmseg_shm.engine.bridges import let_mmseg_open_training_checkpoints

let_mmseg_open_training_checkpoints()
