import io
import random
import struct
import zlib
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from app.decoder import process
from app.decoder.client import Decoder
from app.domain.decoded import Refusal
from tests.support import documents

RED, GREEN, BLUE, GROUND = (255, 0, 0), (0, 255, 0), (0, 0, 255), (190, 190, 190)
FORMATS = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF"]


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def flag(size=(400, 200)):
    """Red at the top left, green at the top right, and blue below."""
    image = Image.new("RGB", size, BLUE)
    image.paste(GREEN, (0, 0, size[0], size[1] // 2))
    image.paste(RED, (0, 0, size[0] // 2, size[1] // 2))
    return image


def exif(orientation=1, taken=None):
    made = Image.Exif()
    made[ExifTags.Base.Orientation] = orientation
    if taken:
        made.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return made.tobytes()


def opened(picture):
    return Image.frombytes("RGB", picture.size, picture.rgb)


def corners(image):
    places = [(x * image.width // 4, y * image.height // 4) for y in (1, 3) for x in (1, 3)]
    return [value for place in places for value in image.convert("RGB").getpixel(place)]


def png_claiming(width, height):
    data = saved(Image.new("RGB", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_reduced_and_never_enlarged(decoder, kind):
    data = saved(flag(), kind)
    thumbnail = decoder.thumbnail(data, 50)
    small = Image.open(io.BytesIO(thumbnail.jpeg))
    assert (small.size, thumbnail.width, thumbnail.height) == ((100, 50), 400, 200)
    assert corners(small) == pytest.approx(corners(flag()), abs=12)
    fitted, whole = decoder.picture(data, (100, 900)), decoder.picture(data, (900, 900))
    assert (fitted.size, fitted.is_reduced) == ((100, 50), True)
    assert (whole.size, whole.is_reduced) == ((400, 200), False)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_its_exif_says(decoder, kind, orientation):
    data = saved(flag(), kind, exif=exif(orientation))
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    thumbnail, picture = decoder.thumbnail(data, 40), decoder.picture(data, (100, 900))
    assert (thumbnail.width, thumbnail.height) == upright.size
    assert picture.size == (100, 200 if orientation > 4 else 50)
    assert corners(opened(picture)) == pytest.approx(corners(upright), abs=12)


def test_a_phones_heic_is_turned_once(decoder):
    data = Path(__file__).with_name("turned.heic").read_bytes()
    picture = decoder.picture(data, (500, 500))
    assert (picture.size, picture.taken.year) == ((64, 128), 2026)
    assert corners(opened(picture)) == pytest.approx([*RED, *RED, *BLUE, *BLUE], abs=12)


@pytest.mark.parametrize(
    ("written", "taken"),
    [
        ("2026:08:14 11:40:05", datetime(2026, 8, 14, 11, 40, 5).astimezone()),
        ("0000:00:00 00:00:00", None),
        ("0001:01:01 00:00:00", None),
        ("ä" * 5000, None),
        (None, None),
    ],
    ids=["set", "zeros", "year one", "nonsense", "absent"],
)
def test_the_time_taken_is_the_cameras_or_none(decoder, written, taken):
    assert decoder.thumbnail(saved(flag(), "JPEG", exif=exif(taken=written)), 20).taken == taken


def test_a_panoramas_thumbnail_is_bounded(decoder):
    thumbnail = decoder.thumbnail(saved(flag((9000, 300)), "JPEG"), 150)
    assert Image.open(io.BytesIO(thumbnail.jpeg)).size == (600, 20)


@pytest.mark.parametrize(
    ("mode", "value", "kind", "options", "expected"),
    [
        ("RGBA", (255, 0, 0, 0), "PNG", {}, GROUND),
        ("LA", (0, 128), "PNG", {}, (95, 95, 95)),
        ("P", 0, "GIF", {"transparency": 0}, GROUND),
        ("I;16", 0x8080, "PNG", {}, (128, 128, 128)),
        ("I;16B", 0x8080, "TIFF", {}, (128, 128, 128)),
        ("1", 1, "TIFF", {"compression": "group4"}, (255, 255, 255)),
        ("CMYK", (0, 255, 255, 0), "JPEG", {}, RED),
        ("RGB", RED, "JPEG", {"icc_profile": b"damaged"}, RED),
    ],
)
def test_any_channels_become_opaque_rgb(decoder, mode, value, kind, options, expected):
    picture = decoder.picture(saved(Image.new(mode, (64, 64), value), kind, **options), (16, 16))
    assert tuple(picture.rgb[:3]) == pytest.approx(expected, abs=3)


def test_a_colour_profile_is_applied(decoder):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    data = saved(Image.new("RGB", (8, 8), RED), "PNG", icc_profile=swapped)
    assert tuple(decoder.picture(data, (8, 8)).rgb[:3]) == pytest.approx(BLUE, abs=3)


def test_a_photo_of_100_megapixels_is_shown(decoder):
    data = saved(Image.new("L", (11_648, 8_736), 99), "JPEG")
    assert decoder.picture(data, (400, 400)).rgb == bytes([99]) * 3 * 400 * 300


@pytest.mark.parametrize("kind", ["EPS", "PPM", "TGA", "PCX", "ICO", "JPEG2000"])
def test_other_formats_are_not_opened(decoder, refusal, kind):
    assert refusal(decoder.thumbnail, saved(flag(), kind), 50) is Refusal.UNKNOWN_FORMAT


def test_a_jpeg_that_ends_early_shows_what_there_is_and_says_so(decoder):
    data = saved(flag(), "JPEG")
    picture = decoder.picture(data[: len(data) * 3 // 4], (400, 200))
    assert picture.is_cut_short
    assert opened(picture).getpixel((5, 5)) == pytest.approx(RED, abs=6)
    assert not decoder.picture(data, (400, 200)).is_cut_short


@pytest.mark.parametrize("kind", FORMATS[1:])
def test_a_truncated_picture_is_damaged(decoder, refusal, kind):
    data = saved(Image.frombytes("RGB", (64, 64), random.Random(1).randbytes(12_288)), kind)
    assert refusal(decoder.thumbnail, data[: len(data) // 2], 50) is Refusal.DAMAGED


def test_bombs_are_refused_for_their_pixels_or_their_memory(refusal, monkeypatch):
    command = ["prlimit", "--data=200000000", *process.own_command()]
    monkeypatch.setattr(process, "own_command", lambda: command)
    with closing(Decoder()) as small:
        assert refusal(small.thumbnail, png_claiming(30_000, 30_000), 50) is Refusal.TOO_MANY_PIXELS
        assert refusal(small.thumbnail, png_claiming(15_000, 15_000), 50) is Refusal.TOO_LARGE
        assert small.thumbnail(saved(flag(), "PNG"), 50).width == 400


def test_pdf_pages_fit_the_box(decoder):
    data = documents.pdf(*(("Page", "Words", colour) for colour in (RED, GREEN, BLUE)))
    pages = [decoder.page(data, number, (900, 842)) for number in (0, 1, 2, 99)]
    assert [tuple(page.rgb[:3]) for page in pages] == [RED, GREEN, BLUE, BLUE]
    assert {(page.size, page.pages) for page in pages} == {((595, 842), 3)}
    assert opened(pages[0]).crop((0, 100, 595, 200)).convert("L").getextrema() == (0, 255)


def test_a_pdf_that_is_locked_or_damaged_says_which(decoder, refusal):
    page = ("Page", "Words", RED)
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'1' * 64}>/U<{'2' * 64}>>>"
    assert refusal(decoder.page, documents.pdf(page, trailer=lock), 0, (99, 99)) is Refusal.PASSWORD
    assert refusal(decoder.page, documents.pdf(page)[:60], 0, (99, 99)) is Refusal.DAMAGED
