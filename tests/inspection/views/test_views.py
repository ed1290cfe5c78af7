"""One wall in several photos, in an orthophoto, and a year later."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
from selenium.webdriver.common.by import By

from mmseg_shm.configs import READY_MODEL
from mmseg_shm.inference.opening import open_model
from mmseg_shm.inference.segmenter import Segmenter
from mmseg_shm.inspection import models, photos
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.inspection.review.session import Session

TOTAL = "all registered photos, each defect once"
CRACKS = {
    "long": ([(30, 60), (300, 200), (450, 420), (860, 640)], 5),
    "across": ([(560, 40), (620, 150), (850, 260)], 8),
    "short": ([(60, 480), (170, 640)], 4),
}


@pytest.fixture
def wall(draw_crack):
    """A photo of 900 by 700 pixels of grainy concrete with the given cracks, its mask, and their length."""

    def draw(cracks, seed=0):
        rng, size = np.random.default_rng(seed), (700, 900)
        grain = sum(cv2.GaussianBlur(rng.normal(0, 0.11 * side, size), (0, 0), side) for side in (1, 2.5, 6))
        drawn = [draw_crack([line], width, size=size, noise=0) for line, width in cracks]
        photo = (np.min([one.photo for one in drawn], 0) * (1 + grain[..., None])).clip(0, 255).astype(np.uint8)
        return photo, 255 * np.max([one.mask for one in drawn], 0), sum(one.length for one in drawn)

    return draw


@pytest.fixture
def inspect(run_cli, tmp_path):
    def run(folder, shots, mm_per_px=0.5):
        for name, pictures in shots.items():
            for part, picture, suffix in zip(("photos", "masks"), pictures, (".jpg", ".png"), strict=False):
                (tmp_path / folder / part).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(tmp_path / folder / part / (name + suffix), picture)
        home = tmp_path / folder
        options = ("--class", "crack=255", "--mm-per-px", mm_per_px, "--out", home / "out")
        run_cli("inspect", home / "photos", "--masks", home / "masks", *options)
        return home / "out"

    return run


def seen_through(warp, pictures, size):
    return [cv2.warpAffine(picture, warp, size, flags=way) for picture, way in zip(pictures[:2], (1, 0), strict=True)]


def total_length(quantities):
    (row,) = (row for row in quantities if row["photo"] == TOTAL)
    return sum(float(value) for name, value in row.items() if "length" in name)


def test_nine_overlapping_views_give_each_crack_once(wall, inspect, rows):
    whole, views = wall(CRACKS.values()), {}
    for number, (x, y) in enumerate((x, y) for x in (0, 240, 480) for y in (0, 190, 380)):
        warp = cv2.getRotationMatrix2D((x + 210, y + 160), number - 4, 1) - [[0, 0, x], [0, 0, y]]
        views[str(number * 4 % 9)] = seen_through(warp, whole, (420, 320))
    out = inspect("wall", {**views, "elsewhere": wall([CRACKS["long"]], seed=1)})
    found = [row for row in rows(out) if row["photo"] != "elsewhere.jpg"]
    assert len({row["defect"] for row in found}) == sum(row["best_view"] == "True" for row in found) == 3 < len(found)
    assert total_length(rows(out, "quantities.csv")) == pytest.approx(0.5 * whole[2], rel=0.05)
    assert json.loads((out / "inspection.json").read_text())["unregistered"] == ["elsewhere.jpg"]


def test_panels_from_one_mould_keep_their_own_cracks(wall, inspect, rows):
    crossing = ([(40, 600), (400, 330), (850, 80)], 5)
    out = inspect("panels", {"a": wall([CRACKS["long"]]), "b": wall([crossing])})
    assert sorted(row["defect"] for row in rows(out)) == ["1", "2"]


def test_a_review_leaves_each_defect_counted_once(wall, inspect):
    found, missed = [(380, 150), (520, 190)], [(380, 480), (520, 480)]
    photo, mask = wall([(found, 5), (missed, 5)])[0], wall([(found, 5)])[1]
    out = inspect("wall", {"a": (photo[:, :600], mask[:, :600]), "b": (photo[:, 300:], mask[:, 300:])})
    reviewed = Reviewed(StoredResults(out))
    session = Session(reviewed, ledger=None)

    def total_px():
        return sum(value for name, value in reviewed.document()["totals"].items() if "length" in name) / 0.5

    session.decide("a.jpg", "1", {"review": "rejected"})
    assert total_px() == pytest.approx(146, rel=0.05)
    session.draw("b.jpg", [(x - 300, y) for x, y in found])
    assert total_px() == pytest.approx(146, rel=0.05)
    session.draw("a.jpg", missed)
    session.draw("b.jpg", [(x - 300, y) for x, y in missed])
    assert total_px() == pytest.approx(146 + 140, rel=0.05)


@pytest.mark.parametrize("opened", [[(60, 300), (840, 300)], [(400, 300), (520, 300)]], ids=["all", "a stretch"])
def test_a_crack_that_opens_threefold_is_wider_and_no_longer(wall, inspect, run_cli, rows, tmp_path, opened):
    crack = ([(60, 300), (840, 300)], 3)
    earlier, later = inspect("earlier", {"a": wall([crack])}), inspect("later", {"a": wall([crack, (opened, 9)])})
    run_cli("compare", earlier, later, "--out", tmp_path / "changes")
    (row,) = rows(tmp_path / "changes", "changes.csv")
    assert row["change"] == "grown"
    assert (float(row["length_change_mm"]), float(row["width_change_mm"])) == pytest.approx((0, 3), abs=0.4)


def test_what_changed_in_a_year(wall, inspect, run_cli, rows, browser, tmp_path):
    same, wider, longer = CRACKS.values()
    gone, new, beyond = ([(250, 40), (450, 100)], 4), ([(300, 520), (480, 640)], 4), ([(880, 320), (885, 500)], 4)
    earlier = inspect("earlier", {"a": wall([same, wider, longer, gone, beyond]), "b": wall([same], seed=1)})
    now = wall([same, (wider[0], 12), ([(30, 436), *longer[0]], 4), new])
    photo, mask = seen_through(cv2.getRotationMatrix2D((0, 0), 0, 1.25), now, (1085, 875))
    later = inspect("later", {"<i>": (photo // 4 * 3, mask), "b": wall([same], seed=2)}, mm_per_px=0.4)
    run_cli("compare", earlier, later, "--out", tmp_path / "changes")

    changes = rows(tmp_path / "changes", "changes.csv")
    assert [row["change"] for row in changes] == ["new", "grown", "grown", "unchanged", "gone", *["not_seen"] * 3]
    sizes = sorted((float(row["length_change_mm"]), float(row["width_change_mm"])) for row in changes[1:3])
    assert sizes == [pytest.approx((0, 2), abs=0.3), (pytest.approx(26.6, abs=4), pytest.approx(0, abs=0.3))]
    browser.get((tmp_path / "changes/changes.html").as_uri())
    assert "<i>.jpg" in browser.find_element(By.TAG_NAME, "body").text
    assert browser.execute_script("return document.images[0].naturalWidth") == 480


def test_an_orthophoto_is_read_in_windows_and_placed_on_earth(wall, run_cli, rows, monkeypatch, tmp_path):
    photo, _, length = wall(CRACKS.values())
    # Zone 33 has 15 degrees east at an easting of 500 km, and the equator at a northing of 0.
    place = dict(crs="EPSG:32633", transform=rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 0))
    with rasterio.open(tmp_path / "deck.tif", "w", width=900, height=700, count=3, dtype="uint8", **place) as file:
        file.write(photo.transpose(2, 0, 1))
    monkeypatch.setattr(photos, "WINDOW", 576)
    card = replace(open_model(READY_MODEL).card, operating_point=None)
    dark_is_crack = Segmenter(card, lambda pixels: np.float32([pixels[..., 0], np.full(pixels.shape[:2], 90)]))
    monkeypatch.setattr(models, "open_model", lambda *_: dark_is_crack)
    run_cli("inspect", tmp_path / "deck.tif", "--out", tmp_path / "out")

    found = rows(tmp_path / "out")
    assert len({row["photo"] for row in found}) > 2
    assert len({row["defect"] for row in found}) == 3
    assert {(row["scale_source"], round(float(row["mm_per_px"]), 2)) for row in found} == {("geotiff", 2)}
    assert total_length(rows(tmp_path / "out", "quantities.csv")) == pytest.approx(2 * length, rel=0.05)
    features = json.loads((tmp_path / "out/defects.geojson").read_text())["features"]
    points = np.vstack([feature["geometry"]["coordinates"][0] for feature in features])
    metres = (points - (15, 0)) * (111_320, -110_574)
    assert (metres.min(0), metres.max(0)) == (
        pytest.approx((0.06, 0.08), abs=0.03),
        pytest.approx((1.72, 1.28), abs=0.03),
    )
