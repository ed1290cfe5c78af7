"""Hooks that every config registers."""

import os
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
from mmseg_shm.errors import InputError, check_choice
from mmseg_shm.imaging.pictures import comparison, edge_comparison
from mmseg_shm.io.images import output_names, read_photo, write_picture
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
        self._check_watched_scores(runner)
        if runner.iter:
            self._check_checkpoint(runner, runner.train_dataloader.dataset.metainfo)
        else:  # Fine-tuning may start a new head, but never part of a backbone.
            self._check_filled(runner, [key for key in self.unfilled if key.startswith("backbone.")])
            self._name_absent_classes(runner)

    def before_test(self, runner: Runner) -> None:
        self._check_head(runner, runner.test_dataloader.dataset.metainfo)
        self._check_checkpoint(runner, runner.test_dataloader.dataset.metainfo)

    def _check_watched_scores(self, runner: Runner) -> None:
        """A wrong name would otherwise show only after the first validation."""
        metrics = runner.val_evaluator.metrics if runner.val_loop else []
        if not metrics or not all(hasattr(metric, "score_names") for metric in metrics):
            return
        names = [name for metric in metrics for name in metric.score_names()]
        for hook in runner.hooks:
            for name in [*getattr(hook, "key_indicators", ()), getattr(hook, "monitor", "auto")]:
                check_choice(f"The score that {type(hook).__name__} watches", name, [*names, "auto"])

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
class DistinctNamesHook(Hook):
    """Photos of joined data sets may have the same name, under which one's prediction would replace the other's."""

    def before_test(self, runner: Runner) -> None:
        dataset = runner.test_dataloader.dataset
        infos = list(map(dataset.get_data_info, range(len(dataset)))) if hasattr(dataset, "get_data_info") else []
        self.names: dict[str, str] = {}
        if len({sample_name(info).casefold() for info in infos}) < len({info["img_path"] for info in infos}):
            paths = [Path(os.path.abspath(info["img_path"])) for info in infos]  # noqa: PTH100
            names = output_names(paths, Path(os.path.commonpath(paths)))
            self.names = dict(zip((info["img_path"] for info in infos), names, strict=True))

    def before_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        for entry in data_batch["data_samples"] if self.names else ():
            for sample in entry if isinstance(entry, Sequence) else [entry]:  # Augmentation gives several views.
                sample.set_metainfo({"name": self.names[sample.img_path]})


@HOOKS.register_module()
class ComparisonPictureHook(Hook):
    """Serves ``--show-dir`` and ``--show``: photo, prediction and truth side by side, for every test photo.

    With ``edges``, the picture is of the predicted and the true edges, enlarged.
    """

    def __init__(self, draw: bool = False, show: bool = False, wait_time: float = 0.0, edges: bool = False) -> None:
        self.draw, self.show, self.wait_time, self.edges = draw, show, wait_time, edges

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
            photo, layers = read_photo(Path(sample.img_path)), layers_of(metainfo)
            if self.edges and layers and "truth" in columns:
                picture = edge_comparison(photo, layers, *columns.values())
            else:
                picture = comparison(photo, layers, columns)
            name = sample_name(sample)
            write_picture(folder / f"{name}.jpg", picture)
            if self.show:
                runner.visualizer.show(picture[..., ::-1], win_name=name, wait_time=self.wait_time)
