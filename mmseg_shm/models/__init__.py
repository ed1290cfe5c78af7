"""Backbones, heads and segmentors. Importing the package registers them with mmseg."""

# ruff: noqa: F401
import mmseg_shm.models.light_head
import mmseg_shm.models.maskformer.head
import mmseg_shm.models.maskformer.refinement
import mmseg_shm.models.mti.head
import mmseg_shm.models.preprocessor
import mmseg_shm.models.segmentor
import mmseg_shm.models.swin
import mmseg_shm.models.tta
