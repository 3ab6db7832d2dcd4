"""Pictures, through Pillow: reduced, upright, in sRGB and opaque."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

from PIL import ExifTags, Image, UnidentifiedImageError

from app.decoder.messages import LONGEST_THUMBNAIL, Fields
from app.domain.decoded import MAX_MEGAPIXELS, Refusal, UndecodableError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Pillow knows many more. Some are little tested, and EPS starts Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF")
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")
_END_OF_JPEG = b"\xff\xd9"
_GROUND = (190, 190, 190)
"""Both black and white drawings show on it."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)

Image.MAX_IMAGE_PIXELS = None  # `_open` has our own limit.

Scale = Callable[[int, int], float]
"""By how much to reduce a picture of this width and height."""


@dataclass
class _Reduced:
    image: Image.Image
    original: tuple[int, int]
    taken: str
    is_cut_short: bool = False


def thumbnail(data: bytes, side: int) -> tuple[Fields, bytes]:
    made = _read(data, lambda *size: side / max(min(size), max(size) / LONGEST_THUMBNAIL))
    jpeg = BytesIO()
    made.image.info.clear()
    made.image.save(jpeg, "JPEG", quality=82)
    return {"original": made.original, "taken": made.taken}, jpeg.getvalue()


def picture(data: bytes, width: int, height: int) -> tuple[Fields, bytes]:
    made = _read(data, lambda across, down: min(width / across, height / down))
    fields = {
        "size": made.image.size,
        "reduced": made.image.size != made.original,
        "taken": made.taken,
        "cut_short": made.is_cut_short,
    }
    return fields, made.image.tobytes()


def _read(data: bytes, scale: Scale) -> _Reduced:
    try:
        return _reduce(_open(data), scale)
    except OSError:
        if not data.startswith(_SIGNATURES[0]):
            raise
    # Some cameras leave out the end. With one, libjpeg shows all that there is.
    made = _reduce(_open(data + _END_OF_JPEG), scale)
    made.is_cut_short = True
    return made


def _open(data: bytes) -> Image.Image:
    formats: tuple[str, ...] = _FORMATS
    if data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        formats = ("AVIF",) if data[8:11] == b"avi" else ("HEIF", "AVIF")
    try:
        image = Image.open(BytesIO(data), formats=formats)
    except UnidentifiedImageError:
        is_known = data.startswith(_SIGNATURES) or data[4:8] == b"ftyp"
        raise UndecodableError(Refusal.DAMAGED if is_known else Refusal.UNKNOWN_FORMAT) from None
    if image.width * image.height > MAX_MEGAPIXELS * 1_000_000:
        raise UndecodableError(Refusal.TOO_MANY_PIXELS)
    return image


def _reduce(image: Image.Image, scale: Scale) -> _Reduced:
    if image.format == "TIFF":
        image.load()  # This turns it, and drops its orientation.
    orientation, taken = _exif(image)
    original = (image.height, image.width) if orientation in _SIDEWAYS else image.size
    factor = min(1, scale(*original))
    size = max(1, round(image.width * factor)), max(1, round(image.height * factor))
    # A JPEG is then decoded at a half, a quarter or an eighth of its size.
    drafted = image.draft(None, size)
    profile = image.info.get("icc_profile")
    image = _with_plain_channels(image).resize(
        size, Image.Resampling.BICUBIC, drafted[1] if drafted else None, reducing_gap=2
    )
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return _Reduced(_opaque_srgb(image, profile), original, taken)


def _exif(image: Image.Image) -> tuple[int, str]:
    """The orientation and the time taken. Damage here does not spoil the picture."""
    orientation, taken = 1, ""
    with contextlib.suppress(Exception):
        exif = image.getexif()
        orientation = int(exif.get(ExifTags.Base.Orientation, 1))
        taken = str(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal, ""))
    return orientation, taken.strip()[:19]


def _with_plain_channels(image: Image.Image) -> Image.Image:
    """Palettes and single bits cannot be reduced smoothly, and 16 bits would be cut off at 255."""
    if image.mode.startswith("I"):
        return image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def _opaque_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = None
    if image.mode == "RGBA":
        image, alpha = image.convert("RGB"), image.getchannel("A")
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    image = transform.apply(image) if transform else image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, _GROUND), alpha) if alpha else image


@lru_cache(maxsize=4)
def _to_srgb(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that is damaged, or meant for other channels."""
    from PIL import ImageCms

    try:
        return ImageCms.ImageCmsTransform(
            ImageCms.ImageCmsProfile(BytesIO(profile)),
            ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")),
            mode,
            "RGB",
        )
    except (OSError, ValueError):
        return None
