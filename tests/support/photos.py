"""Made-up landscape photos: the same for the same seed, and as costly to decode as real ones."""

import io
import os
import random
from itertools import chain, pairwise

from PIL import ExifTags, Image, ImageChops, ImageDraw, ImageFilter, ImageOps

_DRAWN = (960, 720)
_LIGHTS = (  # The top of the sky, its horizon, the nearest land, and the clouds.
    ("#2f6db5", "#cfe4f3", "#23401c", "#ffffff"),
    ("#3b4a86", "#f9b572", "#1d1626", "#f48f7a"),
    ("#5d93c9", "#eef1e4", "#55601f", "#ffffff"),
    ("#1c2b55", "#e58a8a", "#0e1220", "#8c5f93"),
    ("#4a86c8", "#f4e3c4", "#7a3f1c", "#fff8ee"),
    ("#7b8ea0", "#e3e8ea", "#14302a", "#f3f5f6"),
    ("#1f7fc4", "#bfe6f0", "#2d5a24", "#ffffff"),
    ("#6a7fb8", "#ffe0a3", "#3b2a17", "#ffd2b0"),
)


def photo(seed, size=(640, 480), taken=None, grain=0):
    """A JPEG. With 20 of `grain`, 12 megapixels take about 4 MB, as they do from a phone."""
    chance = random.Random(seed)
    picture = _landscape(chance, _LIGHTS[seed % len(_LIGHTS)]).resize(size)
    if grain:
        noise = _noise(chance, size).point(lambda value: value * grain // 255).convert("RGB")
        picture = ImageChops.add(picture, noise, offset=-grain // 2)
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %T}"
    picture.save(saved := io.BytesIO(), "JPEG", quality=93, exif=exif)
    return saved.getvalue()


def write_photo(path, data, taken):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (taken.timestamp(), taken.timestamp()))
    return path


def _noise(chance, size):
    return Image.frombytes("L", size, chance.randbytes(size[0] * size[1]))


def _billows(chance, columns, rows, octaves=6):
    total = None
    for octave in range(octaves):
        layer = _noise(chance, (columns << octave, rows << octave)).resize(_DRAWN)
        total = Image.blend(total, layer, 0.62**octave / 1.6) if total else layer
    return ImageOps.autocontrast(total)


def _ridge(chance, height, roughness):
    points = [height + chance.uniform(-1, 1) * roughness for _ in range(4)]
    while len(points) < 300:
        roughness *= 0.53
        middles = [(a + b) / 2 + chance.gauss(0, roughness / 2) for a, b in pairwise(points)]
        points = [*chain.from_iterable(zip(points, middles, strict=False)), points[-1]]
    return [(at * _DRAWN[0] / (len(points) - 1), y) for at, y in enumerate(points)]


def _landscape(chance, light):
    top, horizon, land, cloud = (Image.new("RGB", _DRAWN, colour) for colour in light)
    width, height = _DRAWN
    downwards = Image.linear_gradient("L").resize(_DRAWN)
    picture = Image.composite(horizon, top, downwards.point(lambda value: min(255, value * 2)))
    cover = chance.randrange(110, 170)
    picture.paste(cloud, mask=_billows(chance, 3, 9).point(lambda v: (v - cover) * 2.6))
    shore = round(height * chance.uniform(0.6, 0.72)) if chance.random() < 0.5 else height
    haze, layers = Image.blend(top, horizon, 0.5), chance.randrange(3, 6)
    for layer in range(layers):
        nearness = (layer + 1) / layers
        base = shore * (0.42 + 0.46 * nearness)
        outline = _ridge(chance, base, shore * chance.uniform(0.08, 0.24) * (1.3 - nearness))
        shape = Image.new("L", _DRAWN)
        ImageDraw.Draw(shape).polygon([*outline, (width, height), (0, height)], 255)
        ground = Image.blend(haze, land, 0.2 + 0.75 * nearness)
        relief = _billows(chance, 12, 10).filter(ImageFilter.EMBOSS)
        lit = ImageChops.overlay(ground, ImageOps.autocontrast(relief).convert("RGB"))
        ground = Image.blend(ground, lit, 0.25 + 0.6 * nearness)
        picture.paste(ground, mask=shape.filter(ImageFilter.GaussianBlur(0.7)))
    if shore < height:
        mirrored = ImageOps.flip(picture.crop((0, 0, width, shore))).resize((width, shore * 2 // 3))
        water = ImageChops.multiply(
            mirrored.filter(ImageFilter.BoxBlur((7, 2))), Image.new("RGB", mirrored.size, "#c4d6e0")
        )
        picture.paste(water, (0, shore))
    return picture
