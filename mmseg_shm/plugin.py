"""Registers everything with mmseg. Configs name this module in ``custom_imports``."""

# ruff: noqa: F401
import mmseg_shm.datasets.copy_paste_dataset
import mmseg_shm.datasets.folder
import mmseg_shm.datasets.quakecity
import mmseg_shm.datasets.tokaido
import mmseg_shm.datasets.transforms.colour
import mmseg_shm.datasets.transforms.copy_paste
import mmseg_shm.datasets.transforms.geometry
import mmseg_shm.datasets.transforms.loading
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
import mmseg_shm.synthetic.transforms
import mmseg_shm.weights.loading
from mmseg_shm.engine.bridges import let_mmseg_open_training_checkpoints

let_mmseg_open_training_checkpoints()
