"""What ``inspect`` writes, and how it resumes."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from mmseg_shm.cli.app import main
from mmseg_shm.inspection import batch
from mmseg_shm.inspection.results.exchange import ranked
from mmseg_shm.inspection.results.ledger import Ledger

CRACK = ("--class", "crack=255")


def test_the_spreadsheet_has_the_worst_first_and_keeps_names_as_text(rows, drawn_folder, run_cli, tmp_path):
    run_cli(*drawn_folder("a, 橋.JPG", "=1+1.png"), "--class", "@crack=255", "--mm-per-px", 0.25)
    worse, better = rows(tmp_path / "out")
    assert [(row["photo"], row["class"], row["condition_state"]) for row in (worse, better)] == [
        ("'=1+1.png", "'@crack", "poor"),
        ("a, 橋.JPG", "'@crack", "fair"),
    ]
    assert float(worse["length_mm"]) == pytest.approx(math.hypot(160, 80) / 4, rel=0.03)
    assert float(worse["width_mm"]) == pytest.approx(1.5, abs=float(worse["width_mm_error"]))
    assert worse["scale_source"] == "mm_per_px"


def test_among_equals_a_defect_on_a_component_ranks_above_a_larger_one_on_none():
    def defect(state, component, area):
        return dict(kind="spall", condition_state=state, component=component, area_mm2=area, area_px=area)

    expected = [defect("poor", "beam", 5), defect("poor", None, 9), defect("fair", "beam", 7)]
    assert [found for _, found in ranked([dict(defects=expected[::-1])])] == expected


def test_with_no_scale_there_are_no_millimetres(rows, drawn_folder, drone_tags, run_cli, tmp_path):
    run_cli(*drawn_folder("a.jpg", exif=drone_tags), *CRACK)
    (row,) = rows(tmp_path / "out")
    assert {value for key, value in row.items() if "mm" in key} == {""}
    assert (row["scale_source"], round(float(row["width_px"]))) == ("none", 4)


@pytest.mark.parametrize(
    ("options", "mm_per_px"),
    [
        (["--distance", 2], 2000 / (24 / 43.267 * 250)),
        (["--distance", 2, "--sensor-mm", 13.2], 2000 / (8.8 / 13.2 * 200)),
        (["--distance", 2, "--focal-mm", 50, "--sensor-mm", 10], 2),
        (["--depth", "depth", "--depth-unit", "cm"], 3000 / (24 / 43.267 * 250)),
    ],
)
def test_scales_from_exif_tags(drawn_folder, drone_tags, run_cli, tmp_path, monkeypatch, options, mm_per_px):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "depth").mkdir()
    np.save("depth/a.npy", np.full((30, 40), 300.0))
    run_cli(*drawn_folder("a.jpg", exif=drone_tags), *CRACK, *options)
    document = json.loads((tmp_path / "out/inspection.json").read_text())
    (photo,) = document["photos"]
    assert (document["version"], photo["defects"][0]["mm_per_px"]) == (1, pytest.approx(mm_per_px, rel=1e-3))
    assert [photo["camera"][key] for key in ("latitude", "longitude", "altitude_m")] == [-33.5, -70.26, 512.5]


def test_a_distance_with_no_lens_is_an_error_for_that_photo(drawn_folder, cli_error):
    assert "a.jpg does not say its focal length" in cli_error(*drawn_folder("a.jpg"), "--distance", 2)


@pytest.mark.parametrize(("box", "tagged_size"), [((0, 0, 150, 150), {}), ((0, 0, 200, 150), {0xA002: 60, 0xA003: 40})])
def test_the_tags_of_a_cropped_photo_give_no_scale(rows, drawn_folder, run_cli, cli_error, tmp_path, box, tagged_size):
    arguments, exif = [*drawn_folder("a.jpg"), *CRACK, "--distance", 2], Image.Exif()
    exif[0x8769] = {0xA405: 24, **tagged_size}
    for path in (tmp_path / "photos/a.jpg", tmp_path / "masks/a.png"):
        Image.open(path).crop(box).save(path, exif=exif)
    assert "or is cropped" in cli_error(*arguments)
    run_cli(*arguments, "--focal-mm", 50, "--sensor-mm", 10)
    assert float(rows(tmp_path / "out")[0]["mm_per_px"]) == pytest.approx(400 / box[2], rel=1e-3)


def test_coco_and_labelme_files_hold_the_defects_and_can_be_measured_again(rows, drawn_folder, run_cli, tmp_path):
    arguments, out = drawn_folder("sub/a.jpg"), tmp_path / "out"
    mask = np.array(Image.open(tmp_path / "masks/sub/a.png"))
    mask[100:, :50], mask[110:130, 10:30], mask[0, 100:140] = 9, 0, 255
    Image.fromarray(mask).save(tmp_path / "masks/sub/a.png")
    run_cli(*arguments, *CRACK, "spall=9")
    coco = COCO(out / "coco.json")
    decoded = sum(coco.annToMask(one) * {1: 255, 2: 9}[one["category_id"]] for one in coco.anns.values())
    assert np.array_equal(decoded, mask)
    labelme = out / "labelme/sub/a.json"
    assert (labelme.parent / json.loads(labelme.read_text())["imagePath"]).samefile(tmp_path / "photos/sub/a.jpg")

    def areas(folder):
        return sorted(int(row["area_px"]) for row in rows(folder))

    for source in ("coco.json", "masks", "labelme"):
        run_cli("inspect", tmp_path / "photos", "--masks", out / source, "--out", tmp_path / f"from {source}")
        assert areas(tmp_path / f"from {source}") == areas(out)


def test_a_killed_run_resumes_and_redoes_whatever_changed(rows, drawn_folder, run_cli, capsys, tmp_path, monkeypatch):
    arguments, write = [*drawn_folder("a.jpg", "b.jpg", "c.jpg"), *CRACK], batch.write_photo

    def killed_at_c(home, root, photo, *more):
        if photo.name == "c":
            raise KeyboardInterrupt
        return write(home, root, photo, *more)

    with monkeypatch.context() as patch:
        patch.setattr(batch, "write_photo", killed_at_c)
        assert main(list(map(str, arguments))) == 130

    def summary(*options):
        run_cli(*arguments, *options)
        return capsys.readouterr().out

    assert "3 photos (2 from an earlier run)" in summary()
    assert len(rows(tmp_path / "out")) == 3
    Image.new("L", (200, 150)).save(tmp_path / "masks/a.png")
    (tmp_path / "out/masks/b.png").unlink()
    assert "(1 from an earlier run)" in summary()
    assert len(rows(tmp_path / "out")) == 2
    assert "earlier run" not in summary("--mm-per-px", 1)


@pytest.mark.parametrize("name", ["labelme/a.json", "masks/a.png", "coco.json"])
def test_corrections_are_never_overwritten(drawn_folder, run_cli, cli_error, tmp_path, name):
    arguments = drawn_folder("a.jpg")
    run_cli(*arguments)
    (tmp_path / "out" / name).write_text("an afternoon's work")
    assert f"{name} was edited" in cli_error(*arguments, "--mm-per-px", 1)
    assert "among the photos or masks" in cli_error(*arguments, "--masks", tmp_path / "out/labelme")
    assert (tmp_path / "out" / name).read_text() == "an afternoon's work"


def test_edited_rules(rows, drawn_folder, run_cli, cli_error, capsys, tmp_path):
    with pytest.raises(SystemExit):
        main(["inspect", "--print-rules"])
    text, rules = capsys.readouterr().out, tmp_path / "rules.yaml"
    arguments = [*drawn_folder("a.jpg"), *CRACK, "--mm-per-px", 0.2, "--rules", rules]
    rules.write_text(text.replace("1.27", "0.5").replace("\n", "\r\n"), "utf-8-sig")
    run_cli(*arguments)
    assert rows(tmp_path / "out")[0]["condition_state"] == "poor"
    for right, wrong, message in (
        ("1.27", "1,27", "decimals take a point"),
        ("1.27", "0.1", "poor before it is fair"),
        ("1.27", "[", "not a table"),
        ("spall: {", "spalling: {", "spalling has limits, but is not among the kinds"),
        ("distance: 0.10", "distance: 10", "10% is 0.1"),
        (text, "", "it lacks 'materials'"),
    ):
        rules.write_text(text.replace(right, wrong))
        assert message in cli_error(*arguments)


def test_a_turned_photo_is_measured_as_viewers_show_it(rows, drawn_folder, run_cli, tmp_path):
    arguments, exif = drawn_folder("a.jpg"), Image.Exif()
    exif[0x0112] = 6
    Image.open(tmp_path / "photos/a.jpg").rotate(90, expand=True).save(tmp_path / "photos/a.jpg", exif=exif, quality=95)
    run_cli(*arguments)
    assert float(rows(tmp_path / "out")[0]["width_px"]) == pytest.approx(4, rel=0.1)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*.*") if ".mmseg-shm" not in str(path)}


@pytest.mark.parametrize("name", ["defects.csv", "overlays/a.jpg", "report.html", "labelme/a.json"])
def test_an_edited_file_outlives_a_rerun_even_if_its_photo_was_renamed(drawn_folder, tmp_path, name):
    arguments = [*map(str, drawn_folder("a.jpg", "b.jpg", "c.jpg")), "--mm-per-px"]
    assert main([*arguments, "1"]) == 0
    (tmp_path / "out" / name).write_text("notes")
    for folder, suffix in (("photos", "jpg"), ("masks", "png")):
        (tmp_path / folder / f"a.{suffix}").rename(tmp_path / folder / f"z.{suffix}")
    assert main([*arguments, "2"]) == (0 if "/" in name else 1)
    assert (tmp_path / "out" / name).read_text() == "notes"


def test_a_failed_rerun_leaves_the_earlier_results(rows, drawn_folder, run_cli, cli_error, tmp_path):
    arguments = drawn_folder("a.jpg", "b.jpg")
    run_cli(*arguments, "--mm-per-px", 1)
    before = files_in(tmp_path / "out")
    cli_error(*arguments, "--distance", 2)
    assert files_in(tmp_path / "out") == before
    (tmp_path / "photos/a.jpg").write_bytes(b"cut")
    assert "those of an earlier run" in cli_error(*arguments, "--mm-per-px", 1)
    assert {row["photo"]: row["from_earlier_run"] for row in rows(tmp_path / "out")} == {"a.jpg": "True", "b.jpg": ""}


def test_other_photos_and_a_second_command_are_refused(drawn_folder, run_cli, cli_error, tmp_path):
    arguments, other = drawn_folder("a.jpg"), tmp_path / "other"
    run_cli(*arguments)
    other.mkdir()
    Image.new("RGB", (200, 150)).save(other / "a.jpg")
    assert "results of other photos" in cli_error("inspect", other, *arguments[2:])
    with Ledger(tmp_path / "out").opened():
        assert "Another running command" in cli_error(*arguments)


def test_results_among_the_photos_hide_none_of_them(rows, drawn_folder, run_cli, tmp_path):
    arguments = drawn_folder("a.jpg", "north/b.jpg")[:-1]
    for _ in range(2):
        run_cli(*arguments, tmp_path / "photos/north")
        assert sorted(row["photo"] for row in rows(tmp_path / "photos/north")) == ["a.jpg", "north/b.jpg"]


def test_a_full_disk_is_a_short_error_and_loses_nothing(drawn_folder, run_cli, start_program, tmp_path):
    arguments = drawn_folder("a.jpg")
    run_cli(*arguments)
    before = files_in(tmp_path / "out")
    run = start_program("bash", "-c", 'ulimit -f 4; exec mmseg-shm "$@"', "-", *arguments, "--mm-per-px", 1)
    said = run.communicate()[0]
    assert (run.returncode, "Traceback" in said, "Make room" in said) == (1, False, True)
    assert files_in(tmp_path / "out") == before


def test_a_photo_that_runs_out_of_memory_fails_alone(rows, drawn_folder, cli_error, monkeypatch, tmp_path):
    write = batch.write_photo

    def greedy_at_a(home, root, photo, *more):
        return np.empty(2**60, np.uint8) if photo.name == "a" else write(home, root, photo, *more)

    monkeypatch.setattr(batch, "write_photo", greedy_at_a)
    assert "a.jpg was not inspected. It needs more memory" in cli_error(*drawn_folder("a.jpg", "b.jpg"))
    assert [row["photo"] for row in rows(tmp_path / "out")] == ["b.jpg"]


def test_two_ranks_write_what_one_process_does(drawn_folder, run_cli, run_program, tmp_path):
    _, photos, *options, out = drawn_folder(*(f"{name}.jpg" for name in "abcde"))
    run_cli("inspect", photos, *options, out, "--mm-per-px", 0.2)
    script = Path(__file__).parents[3] / "tools/dist_inspect.sh"
    said = run_program(script, photos, 2, *options, tmp_path / "ranks", "--mm-per-px", 0.2)
    assert "Rank 1 inspected 2 photos" in said
    assert "5 photos (5 from an earlier run)" in said
    for name in ("defects.csv", "inspection.json", "report.html"):
        assert (tmp_path / "ranks" / name).read_bytes() == (out / name).read_bytes()


def test_the_share_of_a_rank_that_died_is_done_by_the_last_process(drawn_folder, run_cli, capsys, monkeypatch):
    arguments = drawn_folder("a.jpg", "b.jpg", "c.jpg")
    for name, value in dict(SLURM_PROCID="1", SLURM_NTASKS="2", SLURM_LOCALID="1", CUDA_VISIBLE_DEVICES="").items():
        monkeypatch.setenv(name, value)
    run_cli(*arguments, "--launcher", "slurm")
    run_cli(*arguments)
    assert "3 photos (1 from an earlier run)" in capsys.readouterr().out
