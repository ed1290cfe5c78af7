"""Write extra training images by grouped copy-paste, and a config that trains on them."""

import argparse
import shlex
from pathlib import Path

from mmseg_shm.cli.options import add_config_arguments, config_from, natural_int, positive_int
from mmseg_shm.errors import InputError
from mmseg_shm.files import write_text


def _class_share(text: str) -> tuple[str, float]:
    name, _, percent = text.rpartition("=")
    if not name or not 0 < float(percent.removesuffix("%")) < 100:
        raise argparse.ArgumentTypeError(f"{text} is not CLASS=PERCENT, such as sleeper=1")
    return name, float(percent.removesuffix("%")) / 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="without it, only the number of images is printed")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--count", type=positive_int, help="how many (default: as many as make the config's share)")
    amount.add_argument(
        "--reach", type=_class_share, metavar="CLASS=PERCENT", help="as many as lift a class to this share of pixels"
    )
    parser.add_argument("--seed", type=natural_int, default=0)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.datasets.offline_paste import OfflinePaste
    from mmseg_shm.evaluation.tables import share_table
    from mmseg_shm.images import write_picture

    config = config_from(args)
    settings = config.train_dataloader.dataset
    if not settings.get("copy_paste"):
        raise InputError(
            f"{args.config} has no copy-paste. Set train_dataloader.dataset.copy_paste to name the groups."
        )
    job = OfflinePaste(settings, args.seed)
    count = job.count_for_share(*args.reach) if args.reach else args.count or job.count_by_config()
    print(f"{count} pasted images beside {len(job.dataset)} photos: {count / (count + len(job.dataset)):.0%} of all")
    if not (args.out and count):
        return

    after = job.write(args.out, count)
    for layer, *coverages in zip(job.layers, job.before, after, strict=True):
        print(share_table(layer, dict(zip(("before", "after"), coverages, strict=True))))
    write_picture(args.out / "contact_sheet.jpg", job.contact_sheet(count))
    settings.update(copy_paste=None, pasted_dir=str(args.out.resolve()))
    written = args.out / f"{Path(config.filename).stem}_pasted.py"
    write_text(written, config.pretty_text)
    print(f"Look at {args.out / 'contact_sheet.jpg'}. Next: mmseg-shm train {shlex.quote(str(written))}")
