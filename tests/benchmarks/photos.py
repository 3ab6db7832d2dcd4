"""The window benchmark's photos."""

from datetime import UTC, datetime, timedelta

LARGE = 2_400
"""So many of the newest have 12 megapixels: more than the benchmark scrolls through."""
_SCENES = 32


def write_photos(folder, count):
    """Each file is another, but their scenes repeat, so that they fit on a disk."""
    from tests.support.photos import photo, write_photo

    large = [photo(seed, (4000, 3000), grain=20) for seed in range(_SCENES)]
    small = [photo(seed, (320, 240)) for seed in range(_SCENES)]
    newest = datetime.now(UTC) - timedelta(days=1)
    for number in range(count):
        taken = newest - timedelta(hours=4 * number)
        data = (large if number < LARGE else small)[number % _SCENES] + b"%d" % number
        write_photo(folder / f"{taken:%Y}/{taken:%m}/IMG_{count - number:05}.jpg", data, taken)
