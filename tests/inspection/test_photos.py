"""Photos as cameras save them, and the scale that their tags or a table give."""

import cv2
import numpy as np
import pillow_heif
import pytest
import rasterio
from PIL import Image

from mmseg_shm.errors import InputError
from mmseg_shm.io.camera import read_camera
from mmseg_shm.io.geotiff import Window, read_window
from mmseg_shm.io.images import read_photo

LASER = '<x:xmpmeta><rdf:Description drone-dji:LRFStatus="{}" drone-dji:LRFTargetDistance="{}"/></x:xmpmeta>'
FOCAL_PX = 24 / 43.267 * 250  # Of the drone's lens, on a photo of 200 by 150.


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_fewer_bits_in_a_file_of_16(tmp_path, bits, name):
    photo = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    cv2.imwrite(tmp_path / name, photo.astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_photo(tmp_path / name), photo)


@pytest.mark.parametrize("options", [{}, {"transparency": (1, 2, 3)}, {"icc_profile": b"none"}])
def test_a_png_has_its_pixels_and_is_refused_if_cut_short(tmp_path, options):
    photo, path = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8), tmp_path / "a.png"
    Image.fromarray(photo).save(path, **options)
    assert np.array_equal(read_photo(path), photo[..., ::-1])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="cut short"):
        read_photo(path)


def test_a_hot_pixel_and_a_stamp_do_not_darken_a_photo(tmp_path):
    photo = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    stored = photo.astype(np.uint16) << 2
    stored[:20, :80], stored[20, 0] = 65535, 40000
    cv2.imwrite(tmp_path / "a.tif", stored)
    read = read_photo(tmp_path / "a.tif")
    assert np.array_equal(read[21:], photo[21:])
    assert (read[:20, :80] == 255).all()


@pytest.mark.parametrize("compression", ["tiff_lzw", "zstd"])
def test_a_tiff_is_turned_by_its_tag_and_refused_if_damaged(tmp_path, compression):
    photo, path = np.random.default_rng(0).integers(0, 16, (200, 300, 3), np.uint8), tmp_path / "a.tif"
    Image.fromarray(photo).save(path, compression=compression, tiffinfo={274: 6})
    assert np.array_equal(read_photo(path), np.rot90(photo, -1)[..., ::-1])
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + b"\xff" * 4000 + whole[4008:])
    with pytest.raises(InputError, match="cannot be read"):
        read_photo(path)


@pytest.mark.parametrize("compression", ["tiff_adobe_deflate", "jpeg"])
def test_a_tiff_with_a_zeroed_block_is_refused(tmp_path, compression):
    noise, path = np.random.default_rng(0).integers(0, 256, (50, 75, 3), np.uint8), tmp_path / "a.tif"
    Image.fromarray(cv2.resize(noise, (300, 200))).save(path, compression=compression)
    whole = path.read_bytes()
    assert read_photo(path).shape == (200, 300, 3)
    for start in np.linspace(200, len(whole) - 4000, 8, dtype=int):
        path.write_bytes(whole[:start] + bytes(2000) + whole[start + 2000 :])
        with pytest.raises(InputError, match="cannot be read"):
            read_photo(path)


@pytest.mark.parametrize("layout", [{}, dict(tiled=True, blockxsize=64, blockysize=64), dict(interleave="band")])
@pytest.mark.parametrize("compress", ["deflate", "jpeg"])
def test_an_orthophoto_with_a_zeroed_block_is_refused(tmp_path, compress, layout):
    noise, path = np.random.default_rng(0).integers(0, 256, (50, 75, 3), np.uint8), tmp_path / "a.tif"
    place = dict(crs="EPSG:32633", transform=rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 0), compress=compress)
    with rasterio.open(path, "w", width=300, height=200, count=3, dtype="uint8", **place, **layout) as file:
        file.write(cv2.resize(noise, (300, 200)).transpose(2, 0, 1))
    whole, everything = path.read_bytes(), Window(0, 0, 300, 200)
    assert np.array_equal(read_window(path, Window(70, 90, 230, 110)), read_window(path, everything)[90:, 70:])
    for start in np.linspace(3000, len(whole) - 4000, 8, dtype=int):
        path.write_bytes(whole[:start] + bytes(2000) + whole[start + 2000 :])
        with pytest.raises(InputError, match="cannot be read"):
            read_window(path, everything)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_deep_bands_in_separate_planes_are_refused(tmp_path):
    planes = dict(interleave="band", compress="deflate")
    with rasterio.open(tmp_path / "a.tif", "w", width=30, height=20, count=3, dtype="uint16", **planes) as file:
        file.write(np.ones((3, 20, 30), np.uint16))
    with pytest.raises(InputError, match="separate planes"):
        read_photo(tmp_path / "a.tif")


def test_a_heic_photo_with_its_lens(drawn_folder, drone_tags, run_cli, rows, tmp_path):
    arguments, jpeg = drawn_folder("a.jpg"), tmp_path / "photos/a.jpg"
    pillow_heif.from_pillow(Image.open(jpeg)).save(jpeg.with_suffix(".HEIC"), quality=95, exif=drone_tags.tobytes())
    jpeg.unlink()
    run_cli(*arguments, "--distance", 2)
    (row,) = rows(tmp_path / "out")
    assert (float(row["width_px"]), float(row["mm_per_px"])) == pytest.approx((4, 2000 / FOCAL_PX), rel=0.05)


@pytest.mark.parametrize("kept", ["the start", "both ends", "all but erased flash"])
def test_a_damaged_jpeg_is_refused(drawn_folder, tmp_path, kept):
    drawn_folder("a.jpg")
    whole = (path := tmp_path / "photos/a.jpg").read_bytes()
    ends = {
        "the start": b"",
        "both ends": whole[-2000:],
        "all but erased flash": b"\xff" * 1000 + b"\xb5" + whole[4001:],
    }
    path.write_bytes(whole[:3000] + ends[kept])
    with pytest.raises(InputError, match="damaged"):
        read_photo(path)


def test_files_that_are_not_inspected_are_named(drawn_folder, run_cli, capsys, tmp_path):
    arguments = drawn_folder("a.jpg")
    for name in ("b.DNG", "c.mp4", "notes.txt"):
        (tmp_path / "photos" / name).write_bytes(b"")
    run_cli(*arguments)
    for said in (capsys.readouterr().out, (tmp_path / "out/report.html").read_text()):
        assert ("b.DNG is a raw photo" in said, "c.mp4 is a video" in said, "notes.txt" in said) == (True, True, False)


@pytest.mark.parametrize(
    ("size", "make", "zoom", "focal_px"),
    [((200, 150), "DJI", 2, 2 * FOCAL_PX), ((200, 112), "DJI", 1, FOCAL_PX), ((200, 150), "Apple", 2, None)],
)
def test_digital_zoom_and_a_wide_crop(drone_tags, tmp_path, size, make, zoom, focal_px):
    drone_tags[0x010F], drone_tags[0x8769][0xA404] = make, zoom
    Image.new("RGB", size).save(tmp_path / "a.jpg", exif=drone_tags)
    assert read_camera(tmp_path / "a.jpg").focal_px(size[::-1]) == (focal_px and pytest.approx(focal_px, rel=1e-3))


@pytest.mark.parametrize(("status", "metres"), [("Normal", "4.5"), ("Normal", "0.000"), ("TooFar", "1200")])
def test_a_laser_range(drawn_folder, drone_tags, run_cli, rows, tmp_path, status, metres):
    arguments, path = drawn_folder("a.jpg"), tmp_path / "photos/a.jpg"
    Image.open(path).copy().save(path, exif=drone_tags, xmp=LASER.format(status, metres).encode())
    run_cli(*arguments)
    (row,) = rows(tmp_path / "out")
    expected = ("laser", pytest.approx(4500 / FOCAL_PX, rel=1e-3)) if metres == "4.5" else ("none", 0)
    assert (row["scale_source"], float(row["mm_per_px"] or 0)) == expected


@pytest.mark.parametrize(
    "table",
    [
        "photo,mm_per_px,distance_m\na.jpg,0.25,\nsub/b.jpg,,2\n",
        "\ufeffScales of the pier\r\n\r\nPhoto;MM per px;Distance (m)\r\nA.JPG;0,25;\r\n;;\r\nsub\\b.jpg;;2 m\r\n",
        'distance_m\tphoto\tmm_per_px\n\t"a"\t.25\n2.0\tb\n',
    ],
)
def test_a_table_of_scales(drawn_folder, drone_tags, run_cli, rows, tmp_path, table):
    (tmp_path / "scales.csv").write_bytes(table.encode())
    run_cli(*drawn_folder("a.jpg", "sub/b.jpg", "c.jpg", exif=drone_tags), "--scales", tmp_path / "scales.csv")
    found = {row["photo"]: float(row["mm_per_px"] or 0) for row in rows(tmp_path / "out")}
    assert found == pytest.approx({"a.jpg": 0.25, "sub/b.jpg": 2000 / FOCAL_PX, "c.jpg": 0}, rel=1e-3)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("photo,mm_per_px\na.jpg,0,25", "a cell with no heading"),
        ("photo,mm_per_px\nz.jpg,1", "there is no photo 'z.jpg'"),
        ("photo,mm_per_px\na.jpg,1\na.jpg,2", "a second scale"),
        ("photo,distance_m\na.jpg,12 ft", "Give a number above 0"),
        ("file,scale\na.jpg,1", "no row of headings"),
    ],
)
def test_a_doubtful_table_is_refused(drawn_folder, cli_error, tmp_path, table, cause):
    (tmp_path / "scales.csv").write_text(table)
    assert cause in cli_error(*drawn_folder("a.jpg"), "--scales", tmp_path / "scales.csv")
