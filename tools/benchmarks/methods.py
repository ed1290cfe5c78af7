"""Compares the papers' methods with their rivals, and prints the table that the docs hold. Run it again to resume.

The arms of a comparison share their data, steps, optimiser and seeds. Choose settings on the validation scores that
it prints by default, and add --held-out once, at the end.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from method_data import buildings, nyu_config, rarest_classes, viaducts
from paired_runs import Arm, markdown_table, run_all

from mmseg_shm.io.progress import usable_cores

Columns = dict[str, list[str]]
Comparison = tuple[dict[str, Arm], Columns]

PASTE, HEAD = "train_dataloader.dataset.copy_paste", "model.decode_head"
NO_WORKERS = {f"{split}_dataloader.num_workers": 0 for split in ("train", "val", "test")}
BFLOAT16 = {"optim_wrapper.type": "AmpOptimWrapper"}
PASTE_STEPS, LAYER_STEPS, BUILDING_STEPS, NYU_STEPS = 900, 500, 450, 400
TWICE_AS_WIDE = {
    **BFLOAT16,
    "model.backbone.stem_channels": 32,
    "model.backbone.base_channels": 32,
    f"{HEAD}.in_channels": [32, 64, 128, 256],
    f"{HEAD}.feat_channels": 64,
    f"{HEAD}.num_heads": 4,
    f"{HEAD}.feedforward_channels": 128,
    "optim_wrapper.optimizer.lr": 2e-3,
}
DEPTH_COLUMNS = {"mIoU": ["mIoU"], "RMSE (m)": ["RMSE"]}


def _schedule(steps: int) -> dict[str, Any]:
    return {
        **NO_WORKERS,
        "train_cfg": dict(_delete_=True, type="StepTrainLoop", max_iters=steps, val_interval=steps),
        "default_hooks.checkpoint": dict(by_epoch=False, interval=steps, save_optimizer=False),
        "log_processor.by_epoch": False,
    }


def _on_viaducts(folder: Path, task: str, steps: int, paste: dict | None = None, scarce: bool = False) -> Arm:
    training, held_out = viaducts(folder, scarce)
    data = {
        "train_dataloader.dataset.dataset.data_root": str(training),
        "val_dataloader.dataset.data_root": str(training),
        "test_dataloader.dataset": dict(data_root=str(held_out), split="trainval"),
    }
    return Arm(f"maskformer_tiny_tokaido-{task}", {**_schedule(steps), **TWICE_AS_WIDE, **data, PASTE: paste})


def _copy_paste(folder: Path, scarce: bool) -> Comparison:
    settings: dict[str, Any] = {
        "no pasting": None,
        "sources drawn more often": dict(unpasted=1.0),
        "copy-paste": dict(unpasted=0.0),
    }
    arms = {name: _on_viaducts(folder, "component", PASTE_STEPS, own, scarce) for name, own in settings.items()}
    rare = ["IoU.rail", "IoU.sleeper"]
    return arms, {"rail": rare[:1], "sleeper": rare[1:], "their mean": rare, "mIoU": ["mIoU"]}


def copy_paste(args: argparse.Namespace) -> Comparison:
    return _copy_paste(args.folder, scarce=True)


def copy_paste_plenty(args: argparse.Namespace) -> Comparison:
    return _copy_paste(args.folder, scarce=False)


def two_layers(args: argparse.Namespace) -> Comparison:
    """The joint model has the steps of both single models together."""
    arms = {
        "components alone": _on_viaducts(args.folder, "component", LAYER_STEPS),
        "damage alone": _on_viaducts(args.folder, "damage", LAYER_STEPS),
        "both layers": _on_viaducts(args.folder, "both", 2 * LAYER_STEPS),
    }
    return arms, {"mIoU of the first layer": ["mIoU"], "of the second": ["damage.mIoU"]}


def best_recipe(args: argparse.Namespace) -> Comparison:
    """What the "best" Tokaido config changes, at small size."""
    paper = two_layers(args)[0]["both layers"]
    changes = {f"{HEAD}.type": "RefinedMaskFormerHead", f"{HEAD}.thin_classes": [9]}
    arms = {"the paper's head": paper, "refined head": Arm(paper.config, {**paper.options, **changes})}
    return arms, {"components": ["mIoU"], "damage": ["damage.mIoU"], "sleeper": ["IoU.sleeper"]}


def mti_net(args: argparse.Namespace) -> Comparison:
    training, held_out = buildings(args.folder)
    shared = {
        **_schedule(BUILDING_STEPS),
        **BFLOAT16,
        "model.pretrained": None,
        "optim_wrapper.optimizer.lr": 2e-3,
        "param_scheduler": [dict(type="PolyLR", power=0.9, by_epoch=False)],
        "train_dataloader": dict(batch_size=4, sampler=dict(type="InfiniteSampler")),
        **{f"{split}_dataloader.dataset.data_root": str(training) for split in ("train", "val")},
        "test_dataloader.dataset": dict(data_root=str(held_out), split="trainval"),
    }
    single, ours = "single_hr18s_1xb22-200e_quakecity-{}-544x960", "mti-net-gated_hr18s_1xb22-200e_quakecity-544x960"
    arms = {
        "components alone": Arm(single.format("component"), shared),
        "depth alone": Arm(single.format("depth"), {**shared, HEAD: dict(typical_depth=12, relative_depth=True)}),
        "joint MTI-Net": Arm(ours, shared),
        "joint, aggregation alone": Arm(ours, {**shared, f"{HEAD}.initial_predictions": False}),
        "without propagation": Arm(ours, {**shared, f"{HEAD}.propagation": False}),
        "without distillation": Arm(ours, {**shared, f"{HEAD}.distillation": False}),
    }
    return arms, DEPTH_COLUMNS


def _on_nyu(args: argparse.Namespace, **options: Any) -> Arm:
    """What ``init --depth`` writes, on a faster backbone."""
    resnet = {
        "model.pretrained": "timm/resnet18.a1_in1k",
        "model.backbone": dict(_delete_=True, type="ResNet", depth=18),
        f"{HEAD}.in_channels": [64, 128, 256, 512],
        f"{HEAD}.channels": [32, 48, 96, 128],
        "optim_wrapper.paramwise_cfg.backbone_lr_mult": 0.2,
        "train_dataloader.dataset.pipeline.0.crop_size": (160, 160),
    }
    return Arm(str(nyu_config(args.folder, args.nyu)), {**_schedule(NYU_STEPS), **resnet, PASTE: None, **options})


LABELS_ALONE = {f"{HEAD}.initial_predictions": False, f"{HEAD}.loss_weights": dict(depth=0)}


def mti_net_nyu(args: argparse.Namespace) -> Comparison:
    arms = {
        "labels alone": _on_nyu(args, **LABELS_ALONE),
        "depth alone": _on_nyu(args, **{**LABELS_ALONE, f"{HEAD}.loss_weights": dict(label=0)}),
        "joint MTI-Net": _on_nyu(args),
        "joint, aggregation alone": _on_nyu(args, **{f"{HEAD}.initial_predictions": False}),
    }
    return arms, DEPTH_COLUMNS


def copy_paste_nyu(args: argparse.Namespace) -> Comparison:
    rare = rarest_classes(nyu_config(args.folder, args.nyu), 10)
    paste = dict(
        type="GroupedCopyPaste", groups=[[name] for name in rare], share=0.2, zoom=(0.8, 1.25), target_zoom=(1, 1)
    )
    arms = {
        "no pasting": _on_nyu(args, **LABELS_ALONE),
        "sources drawn more often": _on_nyu(args, **LABELS_ALONE, **{PASTE: dict(paste, unpasted=1.0)}),
        "copy-paste": _on_nyu(args, **LABELS_ALONE, **{PASTE: dict(paste, unpasted=0.0)}),
    }
    return arms, {"the ten rarest classes": [f"IoU.{name}" for name in rare], "mIoU": ["mIoU"]}


COMPARISONS: dict[str, Callable[[argparse.Namespace], Comparison]] = {
    compare.__name__.replace("_", "-"): compare
    for compare in (copy_paste, copy_paste_plenty, copy_paste_nyu, two_layers, best_recipe, mti_net, mti_net_nyu)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", choices=COMPARISONS)
    parser.add_argument("--folder", type=Path, default=Path("work_dirs/methods"), help="default: %(default)s")
    parser.add_argument("--nyu", type=Path, metavar="DIR", help="NYUDv2, as {train,test}/{image,label,depth}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--cores", type=int, default=usable_cores(), help="runs at a time")
    parser.add_argument("--held-out", action="store_true")
    args = parser.parse_args()
    if args.comparison.endswith("nyu") and not args.nyu:
        parser.error(f"{args.comparison} needs --nyu.")
    args.folder = args.folder.resolve()
    arms, columns = COMPARISONS[args.comparison](args)
    print(markdown_table(run_all(arms, args.seeds, args.folder, args.held_out, args.cores), columns))


if __name__ == "__main__":
    main()
