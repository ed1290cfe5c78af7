"""Hooks that every config registers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from mmseg.structures import SegDataSample

from mmseg_shm.datasets.base import LayeredDataset
from mmseg_shm.datasets.census import absent_classes
from mmseg_shm.datasets.copy_paste_dataset import CopyPasteDataset
from mmseg_shm.datasets.samples import predictions, sample_name, truths
from mmseg_shm.errors import InputError
from mmseg_shm.imaging.pictures import comparison
from mmseg_shm.io.images import read_photo, write_picture
from mmseg_shm.layers import DEPTH, layer_fields, layers_of, tasks_of


def segmentor_of(runner: Runner) -> Any:
    """The model inside any DDP and test-time augmentation wrappers."""
    model = runner.model
    while hasattr(model, "module"):
        model = model.module
    return model


@HOOKS.register_module()
class ConsistencyHook(Hook):
    """Stops a run whose data, model and checkpoint do not belong together; mmengine would only warn."""

    def __init__(self) -> None:
        self.unfilled: list[str] = []
        self.trained_classes: list[list[str]] | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        saved = checkpoint.get("state_dict", checkpoint)
        shapes = {key.removeprefix("module."): getattr(value, "shape", None) for key, value in saved.items()}
        wanted = segmentor_of(runner).state_dict()
        self.unfilled = [key for key, tensor in wanted.items() if shapes.get(key) != tensor.shape]
        if metainfo := checkpoint.get("meta", {}).get("dataset_meta"):
            self.trained_classes = _class_names(metainfo)

    def before_train(self, runner: Runner) -> None:
        self._check_head(runner, runner.train_dataloader.dataset.metainfo)
        if runner.iter:
            self._check_checkpoint(runner, runner.train_dataloader.dataset.metainfo)
        else:  # Fine-tuning may start a new head, but never part of a backbone.
            self._check_filled(runner, [key for key in self.unfilled if key.startswith("backbone.")])
            self._name_absent_classes(runner)

    def before_test(self, runner: Runner) -> None:
        self._check_head(runner, runner.test_dataloader.dataset.metainfo)
        self._check_checkpoint(runner, runner.test_dataloader.dataset.metainfo)

    @master_only
    def _name_absent_classes(self, runner: Runner) -> None:
        dataset = runner.train_dataloader.dataset
        dataset = dataset.dataset if isinstance(dataset, CopyPasteDataset) else dataset
        if isinstance(dataset, LayeredDataset) and (absent := absent_classes(dataset)):
            runner.logger.warning(f"No training photo has a pixel of {', '.join(absent)}, so it cannot be learnt.")

    def _check_head(self, runner: Runner, metainfo: dict) -> None:
        head = segmentor_of(runner).decode_head
        if not hasattr(head, "layers") or not isinstance(head.layers, dict):
            return  # A stock head.
        in_data = {layer.name: len(layer.classes) for layer in layers_of(metainfo)}
        same_fields = layer_fields("", head.layers) == layer_fields("", in_data)
        if not same_fields or list(head.layers.values()) != list(in_data.values()):
            wanted = list(in_data.items()) if len(in_data) != 1 else sum(in_data.values())
            raise InputError(
                f"The head does not fit the data's classes. Set model.decode_head.num_classes to {wanted}."
            )

        if head.depth != (DEPTH in tasks_of(metainfo)):
            raise InputError("Only one of the head and the data set has depth. Set depth=True on both, or on neither.")

    def _check_checkpoint(self, runner: Runner, metainfo: dict) -> None:
        if self.trained_classes not in (None, _class_names(metainfo)):
            raise InputError(
                f"{runner._load_from} was trained on the classes {self.trained_classes}, but the config has "
                f"{_class_names(metainfo)}. Use the config that it was trained with."
            )
        self._check_filled(runner, self.unfilled)

    def _check_filled(self, runner: Runner, unfilled: list[str]) -> None:
        if unfilled:
            raise InputError(
                f"{runner._load_from} does not fit the config's model: {len(unfilled)} weights would stay "
                f"unfilled, such as {unfilled[0]}. Use the config that it was trained with."
            )


def _class_names(metainfo: dict) -> list[list[str]]:
    return [list(layer.classes) for layer in layers_of(metainfo)]


@HOOKS.register_module()
class ComparisonPictureHook(Hook):
    """Serves ``--show-dir`` and ``--show``: photo, prediction and truth side by side, for every test photo."""

    def __init__(self, draw: bool = False, show: bool = False, wait_time: float = 0.0) -> None:
        self.draw, self.show, self.wait_time = draw, show, wait_time

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Sequence[SegDataSample] = ()
    ) -> None:
        if not self.draw:
            return
        metainfo = runner.test_dataloader.dataset.metainfo
        folder = Path(runner.cfg.visualizer.get("save_dir") or runner.log_dir)
        for sample in outputs:
            columns = {"prediction": predictions(sample, metainfo), "truth": truths(sample, metainfo)}
            columns = {title: maps for title, maps in columns.items() if maps}
            picture = comparison(read_photo(Path(sample.img_path)), layers_of(metainfo), columns)
            name = sample_name(sample)
            write_picture(folder / f"{name}.jpg", picture)
            if self.show:
                runner.visualizer.show(picture[..., ::-1], win_name=name, wait_time=self.wait_time)
