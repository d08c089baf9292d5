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
    "list": lambda g: g.tolist(),
    "strided": lambda g: np.repeat(g, 2, 1)[:, ::2],
    "read-only": lambda g: np.frombuffer(g.tobytes(), np.uint8).reshape(g.shape),
    "palette": lambda g: Image.fromarray(g).convert("P"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_the_same_pixels(street, form):
    assert_array_equal(to_grey(FORMS[form](street)), street)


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
