"""Rewrites a config from ``mmseg-shm init`` to train stock MaskFormer Swin-T on the same data, as a baseline."""

import argparse
from pathlib import Path

from model_cases import stock_maskformer

from mmseg_shm.cli.app import main as mmseg_shm
from mmseg_shm.configs import load_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--paper-optimiser", action="store_true", help="the paper's rates, in place of stock's own")
    args = parser.parse_args()

    config, weights = load_config(args.config), args.out.with_suffix(".pth").resolve()
    if config.data.get("overlapping") or "depth_unit" in config.data:
        parser.error("Stock MaskFormer predicts one layer and no depth. Run init with --flatten and without --depth.")
    if failure := mmseg_shm(["convert-weights", config.model.pretrained, str(weights)]):
        parser.exit(failure)
    stock = stock_maskformer(len(config.classes))
    stock.model.backbone.init_cfg.checkpoint = str(weights)
    stock.model.data_preprocessor.size = config.crop_size
    config.model = stock.model
    config.optim_wrapper = stock.optim_wrapper
    if args.paper_optimiser:
        config.optim_wrapper.optimizer = dict(type="AdamW", lr=1e-4, weight_decay=0.05)
        config.optim_wrapper.paramwise_cfg = dict(custom_keys=dict(backbone=dict(lr_mult=0.1)))
    config.train_cfg.update(max_iters=args.steps, val_interval=args.steps)
    config.default_hooks.checkpoint.interval = args.steps
    config.train_dataloader.dataset.pipeline = [
        dict(type="RandomCrop", crop_size=config.crop_size, cat_max_ratio=0.99),
        dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
        config.pack,
    ]
    config.dump(args.out)


if __name__ == "__main__":
    main()
