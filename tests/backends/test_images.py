"""Every way of giving an image yields the pixels that a person sees."""

import base64
import contextlib
import io
import random
import struct

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from tts_graph.backends.images import FORMATS, ImageError, declared_pixels, load_image

DOT = PIL.Image.new("RGB", (1, 1))


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def test_a_path_bytes_pil_and_a_data_url_are_one_image(tmp_path):
    pixels = PIL.Image.new("RGBA", (5, 3), (200, 0, 0, 128))
    path = tmp_path / "ü ber.jpg"
    path.write_bytes(saved(pixels))
    url = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    assert (
        len({load_image(source) for source in (path, str(path), saved(pixels), pixels, url)}) == 1
    )
    assert load_image(load_image(path).to_data_url()) == load_image(path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_exif_rotation_is_applied_once(kind):
    pixels = PIL.Image.new("RGB", (64, 32), "white")
    pixels.paste("black", (0, 0, 32, 32))
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    data = saved(pixels, kind, exif=exif.tobytes())
    for source in (data, PIL.Image.open(io.BytesIO(data))):
        upright = load_image(source).to_pil()
        assert upright.size == (32, 64)
        assert upright.getpixel((16, 8))[0] < 30 < 220 < upright.getpixel((16, 56))[0]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_every_orientation_agrees_with_pillow(orientation, kind):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    data = saved(PIL.Image.effect_noise((5, 3), 50).convert("RGB"), kind, exif=exif)
    expected = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data)))
    assert load_image(data).to_pil().tobytes() == expected.tobytes()


def test_a_malformed_tag_beside_the_orientation_does_no_harm():
    rotated, resolution_as_text = (
        struct.pack("<HHII", 0x0112, 3, 1, 6),
        struct.pack("<HHI4s", 0x011A, 2, 3, b"72"),
    )
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + rotated + resolution_as_text + bytes(4)
    assert load_image(saved(PIL.Image.new("RGB", (8, 4)), "JPEG", exif=exif)).width == 4


def palette_with_a_clear_colour():
    image = PIL.Image.new("P", (2, 2), 0)
    image.info["transparency"] = 0
    return image


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (PIL.Image.new("RGBA", (2, 2), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (PIL.Image.new("LA", (2, 2), (0, 0)), "PNG", (255, 255, 255)),
        (palette_with_a_clear_colour(), "PNG", (255, 255, 255)),
        (PIL.Image.new("RGB", (2, 2), "red").convert("P"), "GIF", (255, 0, 0)),
        (PIL.Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "TIFF", (0, 255, 255)),
        (PIL.Image.fromarray(np.full((2, 2), 128 * 257, np.uint16)), "PNG", (128, 128, 128)),
        (PIL.Image.new("1", (1, 9), 1), "PNG", (255, 255, 255)),
    ],
)
def test_colour_modes(image, kind, colour):
    for source in (image, saved(image, kind)):
        assert load_image(source).to_pil().getpixel((0, 0)) == colour


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.png", "missing.png: cannot read"),
        ("~nobody9/a.png", "cannot read"),
        (saved(DOT, "TIFF", save_all=True, append_images=[DOT]), "several pages"),
        (b"plain text", "not an image"),
        (saved(PIL.Image.effect_noise((64, 64), 50))[:500], "cannot be decoded"),
        (saved(PIL.Image.new("1", (9000, 8000))), "64,000,000 pixels"),
        (b"P4 12000 9000 ", "64,000,000 pixels"),
        (b"P4 16320 12240 ", "64,000,000 pixels"),
        (PIL.Image.new("RGB", (0, 4)), "no pixels"),
        ("https://example.com/a.png", "not downloaded"),
        ("data:image/png,abc", "must be a data URL"),
        (None, "not NoneType"),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.filterwarnings("error")
def test_what_is_no_image_is_refused(source, message):
    with pytest.raises(ImageError, match=message):
        load_image(source)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_file_is_read_or_refused_but_never_a_traceback(kind):
    draw = random.Random(0)
    whole = saved(PIL.Image.frombytes("RGB", (64, 48), draw.randbytes(64 * 48 * 3)), kind)
    with pytest.raises(ImageError):
        load_image(whole[: len(whole) // 2])
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[draw.randrange(300)] ^= 0xFF
        url = "data:image/png;base64," + base64.b64encode(damaged).decode()
        declared = declared_pixels(url)
        with contextlib.suppress(ImageError):
            image = load_image(url)
            assert declared > 0 < image.width
