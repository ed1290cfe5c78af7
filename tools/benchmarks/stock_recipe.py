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
    args = parser.parse_args()

    config, weights = load_config(args.config), args.out.with_suffix(".pth").resolve()
    mmseg_shm(["convert-weights", config.model.pretrained, str(weights)])
    stock = stock_maskformer(len(config.classes))
    stock.model.backbone.init_cfg.checkpoint = str(weights)
    stock.model.data_preprocessor.size = config.crop_size
    config.model = stock.model
    config.optim_wrapper = dict(
        type="OptimWrapper",
        optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05),
        paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
        clip_grad=stock.optim_wrapper.clip_grad,
    )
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
