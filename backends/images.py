"""The one way in for images."""

import base64
import hashlib
import io
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path

import PIL.Image
import pillow_heif
from PIL import ExifTags
from PIL.Image import Transpose

from tts_graph.errors import TtsGraphError

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 256 * 2**20
# Named, because some of Pillow's other readers start programs such as Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM")

_UPRIGHTING = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
# Each of Pillow's readers has its own way to report a damaged file.
_DAMAGE = (OSError, ValueError, EOFError, SyntaxError, RuntimeError, struct.error)
# Pillow's own limit on pixels, which is above ours.
_HUGE = (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning)

pillow_heif.register_heif_opener()


class ImageError(TtsGraphError):
    """An image is missing, unreadable or too large."""


@dataclass(frozen=True, slots=True)
class Image:
    """An image file's bytes, known to decode. Images are equal when their pixels are."""

    data: bytes = field(repr=False, compare=False)
    digest: str
    width: int
    height: int

    def to_pil(self, longest_edge: int | None = None) -> PIL.Image.Image:
        """Upright RGB pixels, scaled down if they exceed `longest_edge`."""
        pixels = _upright_rgb(_open(self.data))
        if longest_edge is None or max(pixels.size) <= longest_edge:
            return pixels
        scale = longest_edge / max(pixels.size)
        width, height = (max(1, round(edge * scale)) for edge in pixels.size)
        return pixels.resize((width, height), PIL.Image.Resampling.LANCZOS)

    def to_data_url(self, longest_edge: int | None = None) -> str:
        """The pixels of `to_pil`, as a PNG."""
        encoded = base64.b64encode(_to_png(self.to_pil(longest_edge))).decode()
        return f"data:image/png;base64,{encoded}"


ImageSource = Image | PIL.Image.Image | bytes | str | os.PathLike[str]


def load_image(source: ImageSource) -> Image:
    """Read a path, a file's bytes, a PIL image or a data URL. Nothing is ever downloaded."""
    match source:
        case Image():
            return source
        case PIL.Image.Image() | bytes():
            return _decode(source, "the image")
        case str() if source.startswith("data:"):
            return load_data_url(source)
        case str() if source.startswith(("http://", "https://")):
            raise ImageError(f"{source}: images are not downloaded; pass a file or its bytes")
        case str() | os.PathLike():
            path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on "~nobody")
            return _decode(_read(path), os.fspath(source))
    raise ImageError(
        f"an image is a path, bytes, a PIL image or a data URL, not {type(source).__name__}"
    )


def load_data_url(url: str) -> Image:
    """Read a base64 data URL and nothing else, so it is safe for a stranger's input."""
    return _decode(_payload(url), "the data URL")


def declared_pixels(data_url: str) -> int:
    """From the image's header alone, and 0 for one that `load_data_url` would refuse unread."""
    try:
        with _open(_payload(data_url)) as image:
            return image.width * image.height
    except (ImageError, *_DAMAGE, *_HUGE):
        return 0


def _payload(url: str) -> bytes:
    header, _, payload = url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise ImageError("an image URL must be a data URL: data:image/png;base64,...")
    try:
        return base64.b64decode(payload)
    except ValueError as error:
        raise ImageError(f"the data URL is not valid base64: {error}") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise ImageError(f"{str(path)[:200]}: cannot read the image: {reason}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ImageError(f"{path}: an image file may have at most {MAX_FILE_BYTES >> 20} MiB")
    return data


def _open(data: bytes) -> PIL.Image.Image:
    return PIL.Image.open(io.BytesIO(data), formats=FORMATS)


def _decode(source: bytes | PIL.Image.Image, name: str) -> Image:
    try:
        opened = _open(source) if isinstance(source, bytes) else source
        _check_size(opened, name)
        is_tiff_file = isinstance(source, bytes) and opened.format == "TIFF"
        if is_tiff_file and getattr(opened, "is_animated", False):
            raise ImageError(f"{name} has several pages; give each page as an image of its own")
        pixels = _upright_rgb(opened)
    except PIL.UnidentifiedImageError:
        raise ImageError(f"{name} is not an image in any of: {', '.join(FORMATS)}") from None
    except _HUGE:
        raise ImageError(f"{name} has over {MAX_PIXELS:,} pixels; scale it down") from None
    except _DAMAGE as error:
        raise ImageError(f"{name} cannot be decoded: {str(error).strip()}") from None
    digest = hashlib.sha256(repr(pixels.size).encode())
    digest.update(pixels.tobytes())
    data = source if isinstance(source, bytes) else _to_png(pixels)
    return Image(data, digest.hexdigest(), pixels.width, pixels.height)


def _check_size(image: PIL.Image.Image, name: str) -> None:
    subject = f"{name} is {image.width}x{image.height}"
    if 0 in image.size:
        raise ImageError(f"{subject}, so it has no pixels")
    if image.width * image.height > MAX_PIXELS:
        raise ImageError(f"{subject}, which is over {MAX_PIXELS:,} pixels; scale it down")


def _upright_rgb(image: PIL.Image.Image) -> PIL.Image.Image:
    # Pillow's exif_transpose also rewrites the other tags, and fails on any that is malformed.
    image.load()
    if (turn := _UPRIGHTING.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith("I") or image.mode == "F":
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        white = PIL.Image.new("RGBA", image.size, "white")
        image = PIL.Image.alpha_composite(white, image.convert("RGBA"))
    image = image.convert("RGB")
    image.info.clear()
    return image


def _to_eight_bits(image: PIL.Image.Image) -> PIL.Image.Image:
    """Scale deep greys, which Pillow's own conversion would clip to white."""
    import numpy as np  # only here, to keep it out of a dry run's start

    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    peak = float(values.max())
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((top for top in ranges if peak <= top), peak)
    return PIL.Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))


def _to_png(pixels: PIL.Image.Image) -> bytes:
    buffer = io.BytesIO()
    pixels.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
