"""The part of the plugin that reads data. It spares commands with no model two seconds of imports."""

# ruff: noqa: F401
import mmseg_shm.datasets.copy_paste_dataset
import mmseg_shm.datasets.folder
import mmseg_shm.datasets.quakecity
import mmseg_shm.datasets.tokaido
import mmseg_shm.datasets.transforms.colour
import mmseg_shm.datasets.transforms.copy_paste
import mmseg_shm.datasets.transforms.geometry
import mmseg_shm.datasets.transforms.loading
import mmseg_shm.synthetic.transforms
