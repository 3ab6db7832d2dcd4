"""When lost files are a mass change.

Never under 200 files. Above that, a tenth of the files deleted or scrambled, or a hundredth
scrambled: people often delete much, and hardly ever encrypt their files one by one.
"""

import codecs
import re
import zlib

from app.model.mass_change import Losses

FEWEST = 200
_ONE_LOST_IN, _ONE_SCRAMBLED_IN = 10, 100
_SHRINKS_TO = 0.9
_TESTED_BYTES = 64 * 1024
# These never compress, but their first bytes tell them from ciphertext: JPEG, PNG, GIF, PDF, ZIP
# and office files, gzip, xz, zstd, 7z, MP4 and HEIC, Matroska, RIFF, Ogg, FLAC, MP3 and TIFF.
_KNOWN_FORMAT = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8|%PDF|PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf"
    rb"|....ftyp|\x1aE\xdf\xa3|RIFF|OggS|fLaC|ID3|II\*\x00|MM\x00\*",
    re.DOTALL,
)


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
    if _KNOWN_FORMAT.match(head):
        return False
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return not shrank(len(head), len(zlib.compress(head, 1)))
    return False
