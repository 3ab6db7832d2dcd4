"""Rules that tell a mass change (an accident or ransomware) from everyday deleting and editing.

The plan is judged as a whole, and so is each source of 20 files or more. A loss of 200 files or
more is unusual if a tenth of all files were deleted or scrambled, or a hundredth scrambled: people
often delete much, but hardly ever encrypt files one by one. A smaller loss is unusual if nine
tenths were deleted or half scrambled.
"""

import codecs
import re
import zlib
from datetime import datetime

from app.domain.values import frozen


@frozen
class Losses:
    deleted: int = 0
    """Includes files that were emptied, or overwritten with the same contents as many others."""
    scrambled: int = 0
    """Overwritten with random-looking data, wholly or in part, and perhaps given a longer name."""

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(self.deleted + other.deleted, self.scrambled + other.scrambled)

    def __sub__(self, other: "Losses") -> "Losses":
        return Losses(
            max(self.deleted - other.deleted, 0), max(self.scrambled - other.scrambled, 0)
        )

    @property
    def total(self) -> int:
        return self.deleted + self.scrambled


@frozen
class SourceLosses:
    losses: Losses
    files: int
    """How many files the source had before."""


@frozen
class Baseline:
    """The backup that the next one is compared with. Without a name, when watching began."""

    time: datetime
    name: str = ""
    accepted: Losses = Losses()
    """Losses that the user accepted at another destination, and this one has not met yet."""


@frozen
class MassChange:
    """A warning at one destination. It stands until the user answers it."""

    repository_id: str
    good: str
    """The name of the last backup before the change."""
    good_time: datetime
    changed: str
    """The name of the backup that found it."""
    changed_time: datetime
    losses: Losses
    pins: tuple[str, ...] = ()
    """The backups that Haypile pinned because of this warning."""


FEWEST, SMALLEST_SOURCE = 200, 20
FEWEST_ALIKE = 10
"""If this many different files now have the same contents, they count as overwritten."""
MANY_FOLDERS = 3
_ONE_LOST_IN, _ONE_SCRAMBLED_IN = 10, 100
_SHRINKS_TO = 0.9
_TESTED_BYTES = 64 * 1024
_BLOCK, _VALUES_IN_NOISE, _LONGEST_FOOTER = 256, 140, 4096
_CONTROLS = re.compile(rb"[\x01-\x07\x0e-\x1a\x1c-\x1f]")
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_PACKED = (b".gz", b".bz2", b".xz", b".zst", b".zip", b".7z")
# These never compress, but their first bytes tell them from ciphertext: JPEG, PNG, GIF, PDF, ZIP
# and office files, gzip, xz, zstd, 7z, MP4 and HEIC, Matroska, bzip2, RIFF, Ogg, FLAC, MP3, TIFF.
_KNOWN_FORMAT = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8|%PDF|PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf"
    rb"|....ftyp|\x1aE\xdf\xa3|BZh|RIFF|OggS|fLaC|ID3|II\*\x00|MM\x00\*",
    re.DOTALL,
)


def min_unusual_losses(files: int) -> int:
    many = max(FEWEST, -(-files // _ONE_SCRAMBLED_IN))
    return min(many, -(-files // 2)) if files >= SMALLEST_SOURCE else many


def max_files_for_losses(lost: int) -> int:
    """The largest number of files among which `lost` losses could still be unusual."""
    return lost * (_ONE_SCRAMBLED_IN if lost >= FEWEST else 2)


def is_unusual(losses: Losses, files: int) -> bool:
    many_lost = losses.total >= max(FEWEST, files / _ONE_LOST_IN)
    is_wiped = files >= SMALLEST_SOURCE and losses.total * 10 >= files * 9
    return many_lost or is_wiped or losses.scrambled >= min_unusual_losses(files)


def is_packed(name: bytes, beginning: bytes) -> bool:
    """Whether a file that replaced another is a real compressed archive, and not ciphertext."""
    return name.endswith(_PACKED) and _KNOWN_FORMAT.match(beginning) is not None


def is_scrambled(old: bytes, new: bytes, growth: int, is_beginning: bool = True) -> bool:
    """Judges by the first chunks in which two versions differ, and by the file's growth."""
    if len(new) > 16 and not new.strip(new[:1]):
        return bool(old.strip(old[:1]))
    if is_beginning and is_noise(new) and not is_noise(old):
        return True
    is_marked = is_beginning and (_KNOWN_FORMAT.match(new) or new.startswith(_UTF_16))
    if _is_text(old) and not _is_text(new) and not is_marked:
        return len(_CONTROLS.findall(new)) > len(_CONTROLS.findall(old))
    return 0 <= growth <= _LONGEST_FOOTER and _has_patches_of_noise(old, new)


def _has_patches_of_noise(old: bytes, new: bytes) -> bool:
    """Detects partial encryption, which turns some blocks into noise and leaves the rest."""
    starts = range(0, min(len(old), len(new)) - _BLOCK + 1, _BLOCK)
    pairs = [(old[at : at + _BLOCK], new[at : at + _BLOCK]) for at in starts]
    changed = [(before, after) for before, after in pairs if before != after]
    sample = changed[:: len(changed) // 100 + 1]
    noisy = [before for before, after in sample if len(set(after)) >= _VALUES_IN_NOISE]
    if not changed or len(changed) * 10 > len(pairs) * 9 or len(noisy) * 2 < len(sample):
        return False
    was_orderly = sum(len(set(before)) < _VALUES_IN_NOISE for before in noisy) * 2 > len(noisy)
    return was_orderly or (len(changed) * 10 >= len(pairs) and not is_noise(old))


def is_noise(data: bytes | memoryview) -> bool:
    """Whether a file's beginning looks random. Text never does, though short text won't shrink."""
    head = bytes(data[:_TESTED_BYTES])
    if _KNOWN_FORMAT.match(head) or _is_text(head):
        return False
    return len(zlib.compress(head, 1)) >= len(head) * _SHRINKS_TO


def _is_text(data: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return False
    return True
