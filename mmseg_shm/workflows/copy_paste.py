"""Writes pasted images, their class shares, and a config that trains on them."""

import shlex
from pathlib import Path

from mmengine import Config

from mmseg_shm.datasets.offline_paste import OfflinePaste
from mmseg_shm.errors import InputError
from mmseg_shm.evaluation.tables import share_table
from mmseg_shm.io.files import write_text
from mmseg_shm.io.images import write_picture


def paste_offline(
    config: Config, out: Path | None, count: int | None, reach: tuple[str, float] | None, seed: int
) -> None:
    """``reach`` is a class and the fraction of pixels to lift it to. With no ``out``, only the count is printed."""
    settings = config.train_dataloader.dataset
    if not settings.get("copy_paste"):
        raise InputError(
            f"{config.filename} has no copy-paste. Set train_dataloader.dataset.copy_paste to name the groups."
        )
    job = OfflinePaste(settings, seed)
    count = job.count_for_share(*reach) if reach else count or job.count_by_config()
    print(f"{count} pasted images beside {len(job.dataset)} photos: {count / (count + len(job.dataset)):.0%} of all")
    if not (out and count):
        return

    after = job.write(out, count)
    for layer, *coverages in zip(job.layers, job.before, after, strict=True):
        print(share_table(layer, dict(zip(("before", "after"), coverages, strict=True))))
    write_picture(out / "contact_sheet.jpg", job.contact_sheet(count))
    settings.update(copy_paste=None, pasted_dir=str(out.resolve()))
    written = out / f"{Path(config.filename).stem}_pasted.py"
    write_text(written, config.pretty_text)
    print(f"Look at {out / 'contact_sheet.jpg'}. Next: mmseg-shm train {shlex.quote(str(written))}")
