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
import mmseg_shm.engine.checkpoints
import mmseg_shm.engine.hooks
import mmseg_shm.engine.loop
import mmseg_shm.engine.optimisation
import mmseg_shm.engine.runner
import mmseg_shm.engine.work_folder
import mmseg_shm.evaluation.metric
import mmseg_shm.models.maskformer.head
import mmseg_shm.models.maskformer.refinement
import mmseg_shm.models.mti.head
import mmseg_shm.models.preprocessor
import mmseg_shm.models.segmentor
import mmseg_shm.models.swin
import mmseg_shm.models.tta
