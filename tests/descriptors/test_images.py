import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from rcov.descriptors.images import image_size, list_images, to_grey
from rcov.errors import InputError

FORMS = {
    "rgb": lambda g: np.dstack([g] * 3),
    "rgba": lambda g: np.dstack([g, g, g, np.full_like(g, 255)]),
    "one channel": lambda g: g[..., None],
    "16-bit": lambda g: g.astype(np.uint16) * 257,
    "float": lambda g: g / 255,
    "float rgb": lambda g: np.dstack([g] * 3).astype(np.float32) / 255,
    "float to 255": lambda g: g.astype(float),
    "half floats": lambda g: (g / 255).astype(np.float16),
    "10-bit": lambda g: np.rint(g / 255 * 1023).astype(np.uint16),
    "12-bit, shifted": lambda g: g.astype(np.uint16) << 4,
    "14-bit": lambda g: (g / 255 * 16383).astype(np.uint16),
    "peaking at 5,200": lambda g: np.rint(g / g.max() * 5200).astype(np.uint16),
    "32-bit": lambda g: g.astype(np.uint32) * 16843009,
    "physical units": lambda g: g * 3.7e-9,
    "list": lambda g: g.tolist(),
    "strided": lambda g: np.repeat(g, 2, 1)[:, ::2],
    "read-only": lambda g: np.frombuffer(g.tobytes(), np.uint8).reshape(g.shape),
    "palette": lambda g: Image.fromarray(g).convert("P"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_same_pixels(street, form):
    assert_array_equal(to_grey(FORMS[form](street)), street)


@pytest.mark.parametrize(("white", "hot"), [(4095, 65535), (1.0, 1.3), (255, 4000), (1.0, -5)])
def test_a_hot_pixel_changes_no_other(street, white, hot):
    image = (street / 255 * white + 0.5 * (white > 1)).astype(type(white))
    image[0, 7] = hot
    assert_array_equal(to_grey(image)[1:], street[1:])


def test_a_sensors_picture_has_no_cliff_between_white_levels(street, rng):
    light = (street + rng.random(street.shape)) / 256
    for white in (0.01, 1.24, 1.26, 318, 320, 5100, 5200, 65535, 1e9):
        assert abs(to_grey(light * white).astype(int) - to_grey(light)).max() <= 1


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_colour_files_keep_their_low_bytes(street, suffix, tmp_path):
    cv2.imwrite(path := str(tmp_path / f"a{suffix}"), np.dstack([street] * 3).astype("u2") * 16)
    assert_array_equal(to_grey(path), street)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_turned_tiff_is_upright(street, mode, compression, tmp_path):
    turned = Image.fromarray(np.rot90(street)).convert(mode)
    turned.save(path := tmp_path / "a.tif", tiffinfo={274: 6}, compression=compression)
    assert image_size(path) == street.shape[::-1]
    assert_array_equal(to_grey(path), street)
    with Image.open(path) as opened:
        assert_array_equal(to_grey(opened), street)


def test_folders_give_what_pillow_reads_through_links_and_name_the_rest(tmp_path, caplog):
    for name in ("photos/a.avif", "photos/b.jfif", "elsewhere/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (9, 9)).save(tmp_path / name)
    (photos := tmp_path / "photos").joinpath("d.heic").touch()
    for name, target in (("linked", "../elsewhere"), ("loop", "."), ("lost.jpg", "nowhere")):
        (photos / name).symlink_to(target)
    found = list_images(photos, recursive=True)
    assert [p.relative_to(photos).as_posix() for p in found] == ["a.avif", "b.jfif", "linked/c.png"]
    assert "d.heic" in caplog.text
    assert "lost.jpg" in caplog.text


def test_files_are_read_upright_whatever_their_depth_or_name(street, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(street)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(street.astype(np.uint16) * 257).save(tmp_path / "straße 街.PNG")
    Image.fromarray(street).convert("CMYK").save(tmp_path / "cmyk.JPG", quality=100)
    for clutter in (".DS_Store", "._turned.png", "Thumbs.db"):
        (tmp_path / clutter).write_text("x")
    cmyk, deep, turned = list_images(tmp_path)
    assert_array_equal(to_grey(deep), street)
    assert_array_equal(to_grey(turned), street)
    assert image_size(turned) == street.shape[::-1]
    assert abs(to_grey(cmyk).astype(int) - street).max() <= 3


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((9, 9), np.nan), "pixels run"),
        (np.full((9, 9), -1.0), "pixels run"),
        (np.zeros((3, 9, 9)), "shape"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "megapixels"),
        ("missing.png", "missing.png"),
    ],
)
def test_bad_images_are_refused(image, message):
    with pytest.raises(InputError, match=message):
        to_grey(image)
