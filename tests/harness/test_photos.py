import os
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from lpbench import UserError
from lpbench.photos import MAX_PIXELS, file_stamp, list_photos, read_header, read_photo, reduced_to
from support import python

NOISE = np.random.default_rng(0).integers(0, 256, (20, 40, 3), dtype=np.uint8)
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: NOISE,
    2: NOISE[:, ::-1],
    3: NOISE[::-1, ::-1],
    4: NOISE[::-1],
    5: NOISE.swapaxes(0, 1),
    6: np.rot90(NOISE),
    7: NOISE[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(NOISE, -1),
}


def saved(image, format, orientation=None, **options):
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    file = BytesIO()
    image.save(file, format, **options)
    return BytesIO(file.getvalue())


def colour(file, white_level=None):
    pixels = read_photo(file, white_level=white_level)
    assert pixels.dtype == np.uint8 and pixels.shape == (4, 6, 3)
    return pixels[2, 3].tolist()


def listed(folder):
    return [path.relative_to(folder).as_posix() for path in list_photos(folder)]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(format, orientation):
    file = saved(Image.fromarray(STORED[orientation]), format, orientation)
    assert read_header(file) == (40, 20, orientation)
    np.testing.assert_array_equal(read_photo(file), NOISE)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_has_the_pixels_that_pillow_alone_decodes(options, orientation):
    file = saved(Image.fromarray(NOISE[:19, :37]), "JPEG", orientation, **options)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_array_equal(read_photo(file), expected)


def test_a_wide_jpeg_with_orientation_6_is_tall():
    image = Image.new("RGB", (40, 20))
    image.paste("white", (0, 0, 16, 20))
    pixels = read_photo(saved(image, "JPEG", 6))
    assert pixels.shape == (40, 20, 3)
    assert pixels[:12].min() > 240 and pixels[20:].max() < 15


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize(("value", "grey"), [(32768, 128), (65535, 255), (0, 0)])
def test_sixteen_bits_are_scaled(format, value, grey):
    image = Image.fromarray(np.full((4, 6), value, np.int32 if format == "PPM" else np.uint16))
    assert colour(saved(image, format)) == [grey] * 3


@pytest.mark.parametrize("format", ["png", "tiff", "pnm"])
@pytest.mark.parametrize(("values", "expected"), [([4095], [255] * 3), ([4095, 2056, 16], [255, 128, 1])])
def test_twelve_bits_in_sixteen_need_their_white_level(format, values, expected):
    file = BytesIO(cv2.imencode(f".{format}", np.full((4, 6, len(values)), values[::-1], np.uint16))[1])
    with pytest.raises(UserError, match=r"reach only 4095.*`white_level`"):
        read_photo(file)
    assert colour(file, 4095) == expected
    assert colour(file, 65535)[0] == 16
    with pytest.raises(UserError, match="within 0 to 1023"):
        colour(file, 1023)


def test_deep_colour_keeps_its_transparency():
    file = BytesIO(cv2.imencode(".png", np.full((4, 6, 4), (0, 0, 65535, 51 * 257), np.uint16))[1])
    assert colour(file) == [255, 204, 204]


@pytest.mark.parametrize("orientation", STORED)
def test_a_deep_colour_tiff_comes_out_upright(tmp_path, orientation):
    tifffile = pytest.importorskip("tifffile")
    tags = [(274, "H", 1, orientation)]
    tifffile.imwrite(tmp_path / "a.tif", STORED[orientation] * np.uint16(257), photometric="rgb", extratags=tags)
    np.testing.assert_array_equal(read_photo(tmp_path / "a.tif"), NOISE)


@pytest.mark.parametrize(("side", "shape"), [(None, (400, 320)), (161, (400, 320)), (160, (200, 160)), (9, (50, 40))])
def test_a_jpeg_is_decoded_no_smaller_than_asked(side, shape):
    image = Image.new("RGB", (400, 320))
    image.paste("white", (0, 0, 200, 320))
    with reduced_to(side):
        pixels = read_photo(saved(image, "JPEG", 6))
    assert pixels.shape[:2] == shape
    assert pixels[: shape[0] // 2].min() > 240 and pixels[shape[0] // 2 :].max() < 15


def test_a_very_large_png_is_reduced_too():
    with reduced_to(100):
        pixels = read_photo(saved(Image.new("1", (4200, 4000), 1), "PNG"))
    assert pixels.shape == (200, 210, 3) and pixels.min() == 255


@pytest.mark.skipif(sys.platform != "linux", reason="limits memory as Linux does")
def test_with_little_memory_a_large_jpeg_is_reduced_or_memory_is_blamed(tmp_path):
    image = Image.new("RGB", (6000, 6000), (9, 99, 9))
    image.save(tmp_path / "plain.jpg")
    image.save(tmp_path / "progressive.jpg", progressive=True)
    code = """
import cv2, resource, sys
from lpbench.photos import read_header, read_photo, reduced_to
read_header(sys.argv[1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 50_000_000,) * 2)
for file, side in (sys.argv[1], 224), (sys.argv[1], None), (sys.argv[2], 224):
    try:
        with reduced_to(side):
            print(read_photo(file).shape)
    except MemoryError as error:
        print(error)
"""
    reduced, whole, progressive = python(code, tmp_path / "plain.jpg", tmp_path / "progressive.jpg").splitlines()
    assert reduced == "(750, 750, 3)"
    assert f"not enough memory to decode {tmp_path / 'plain.jpg'}" in whole and "not enough memory" in progressive


def test_heic_is_read_upright_with_the_extra_and_names_it_without(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    image, exif = Image.new("RGB", (128, 64)), Image.Exif()
    image.paste("white", (0, 0, 64, 64))
    exif[274] = 6
    pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save(tmp_path / "a.HEIC", exif=exif.tobytes())
    pixels = read_photo(tmp_path / "a.HEIC")
    assert pixels.shape == (128, 64, 3) and read_header(tmp_path / "a.HEIC")[:2] == (64, 128)
    assert pixels[:56].min() > 240 and pixels[72:].max() < 15
    code = """
import sys, lpbench.photos
sys.modules["pillow_heif"] = None
try:
    lpbench.photos.read_photo(sys.argv[1])
except lpbench.UserError as error:
    print(error)
"""
    assert "needs the extra `heic`" in python(code, tmp_path / "a.HEIC")


def test_floats_are_read_from_0_to_1_and_refused_beyond():
    assert colour(saved(Image.new("F", (6, 4), 0.2), "TIFF")) == [51] * 3
    with pytest.raises(UserError, match="within 0 to 1"):
        read_photo(saved(Image.new("F", (6, 4), 300.0), "TIFF"))
    assert colour(saved(Image.new("F", (6, 4), 300.0), "TIFF"), 1500) == [51] * 3


@pytest.mark.parametrize(
    ("mode", "fill", "format", "options", "expected"),
    [
        ("L", 90, "PNG", {}, [90, 90, 90]),
        ("1", 1, "PNG", {}, [255, 255, 255]),
        ("P", (9, 80, 200), "GIF", {}, [9, 80, 200]),
        ("P", (9, 80, 200), "PNG", {"transparency": 0}, [255, 255, 255]),
        ("RGB", (9, 80, 200), "PNG", {"transparency": (9, 80, 200)}, [255, 255, 255]),
        ("I;16", 30000, "PNG", {"transparency": 30000}, [255, 255, 255]),
        ("LA", (0, 51), "PNG", {}, [204, 204, 204]),
        ("RGBA", (255, 0, 0, 51), "WEBP", {"lossless": True}, [255, 204, 204]),
        ("CMYK", (0, 255, 255, 0), "JPEG", {}, [255, 0, 0]),
        ("RGB", (9, 80, 200), "PNG", {"icc_profile": b"damaged"}, [9, 80, 200]),
        ("RGB", (9, 80, 200), "PNG", {"exif": b"damaged"}, [9, 80, 200]),
    ],
)
def test_modes_look_as_in_a_viewer(mode, fill, format, options, expected):
    assert colour(saved(Image.new(mode, (6, 4), fill), format, **options)) == expected


def test_an_embedded_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"****").replace(b"bXYZ", b"rXYZ").replace(b"****", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    found = colour(saved(Image.new("RGB", (6, 4), (200, 80, 30)), "PNG", icc_profile=swapped))
    assert found == pytest.approx([30, 80, 200], abs=1)


@pytest.mark.parametrize("name", ["a.JPG", "a.heic", "a", "a.jpg_large"])
def test_the_content_decides_the_format(tmp_path, name):
    Image.fromarray(NOISE).save(tmp_path / name, "PNG")
    assert listed(tmp_path) == [name]
    np.testing.assert_array_equal(read_photo(tmp_path / name), NOISE)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_part_of_a_file_is_refused_by_its_path(tmp_path, format, share):
    content = saved(Image.fromarray(np.tile(NOISE, (3, 2, 1))), format).getvalue()
    (tmp_path / "cut.jpg").write_bytes(content[: int(len(content) * share)])
    with pytest.raises(UserError) as refusal:
        read_photo(tmp_path / "cut.jpg")
    assert str(tmp_path / "cut.jpg") in str(refusal.value)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(side):
    content = bytearray(saved(Image.new("L", (1, 1)), "PNG").getvalue())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UserError, match=f"more than {MAX_PIXELS:,} pixels"):
        read_photo(BytesIO(content))


def test_formats_that_cannot_be_read_are_listed_and_then_refused(tmp_path):
    (tmp_path / "a.JXL").write_bytes(b"\xff\x0a" + bytes(40))
    Image.fromarray(NOISE).save(tmp_path / "b.nef", "TIFF")
    assert listed(tmp_path) == ["a.JXL", "b.nef"]
    for path in list_photos(tmp_path):
        with pytest.raises(UserError, match="Convert it to JPEG or PNG"):
            read_photo(path)


def test_hidden_system_and_other_files_are_ignored(tmp_path):
    root = tmp_path / ".data"
    touch(root, "b/2.png", "a/1.jpg", "a/notes.txt", "a/README", ".ipynb_checkpoints/x.png", ".DS_Store")
    touch(root, "__MACOSX/a/1.jpg", "a/._1.jpg", "a/Thumbs.db", "a/@eaDir/1.jpg")
    assert listed(root) == ["a/1.jpg", "b/2.png"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "data/a/1.jpg", "elsewhere/2.jpg")
    root = tmp_path / "data"
    for link, target in {
        "b": "../elsewhere",
        "a/back": "..",
        "a/up": "../..",
        "gone": "../unmounted",
    }.items():
        (root / link).symlink_to(target)
    assert listed(root) == ["a/1.jpg", "b/2.jpg", "gone"]
    with pytest.raises(UserError, match="gone"):
        read_photo(root / "gone")


def test_the_stamp_sees_a_replacement_of_equal_size_and_date(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
        os.utime(tmp_path / name, (1, 1))
    before = file_stamp(tmp_path / "a")
    assert file_stamp(tmp_path / "a") == before
    (tmp_path / "b").replace(tmp_path / "a")
    assert file_stamp(tmp_path / "a") != before
    assert file_stamp(tmp_path / "b") == ""


def test_photos_and_datasets_import_no_heavy_library():
    modules = [f"lpbench_plugins.datasets.{n}" for n in ("coco", "image_folder", "orl_faces", "timm_dataset")]
    code = f"import sys, {', '.join(modules)}; print(*{{'torch', 'cv2', 'timm', 'datasets'}} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
