"""When lost files are a mass change.

Never under 200 files. Above that, a tenth of the files deleted or scrambled, or a hundredth
scrambled: people often delete much, and hardly ever encrypt their files one by one.
"""

import codecs
import zlib

from app.model.mass_change import Losses

FEWEST = 200
_ONE_LOST_IN, _ONE_SCRAMBLED_IN = 10, 100
_SHRINKS_TO = 0.9
_TESTED_BYTES = 64 * 1024


def fewest_that_matter(files: int) -> int:
    return max(FEWEST, -(-files // _ONE_SCRAMBLED_IN))


def is_unusual(losses: Losses, files: int) -> bool:
    many_lost = losses.total >= max(FEWEST, files / _ONE_LOST_IN)
    return many_lost or losses.scrambled >= fewest_that_matter(files)


def shrank(size: int, stored_size: int) -> bool:
    return stored_size < size * _SHRINKS_TO


def is_noise(data: bytes | memoryview) -> bool:
    """Whether a file that begins like this is without order. Short text does not shrink either."""
    head = bytes(data[:_TESTED_BYTES])
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return not shrank(len(head), len(zlib.compress(head, 1)))
    return False
