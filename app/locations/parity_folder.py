"""The folder `parity` in a repository, which Borg ignores. See docs/reference/formats.md.

A parity file's metadata is in its name, and it gets that name only once it is complete. So there is
no index that could be lost, and nothing to clean up after a crash.
"""

import contextlib
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from app.desktop.private_file import sync_folder
from app.domain.errors import HaypileError, Reason
from app.locations.config_damage import is_damaged, read_config
from app.shortages import shortage_behind

VERSION = 1

_SET = re.compile(r"(\d+)_(\d+)_(\d+)_([0-9a-f]{8})_(\d+)_([0-9a-f]{8})\.(par2|copy)", re.ASCII)
_BLOCK_BYTES = 1 << 20


class ParitySet(NamedTuple):
    segment: int
    size: int
    mtime: int
    content: int
    """A checksum of the segment's entries. Borg reuses a segment's number after a rollback."""
    percent: int
    checksum: int
    """A checksum of the parity file itself."""
    is_copy: bool

    @property
    def name(self) -> str:
        return (
            f"{self.segment}_{self.size}_{self.mtime}_{self.content:08x}_{self.percent}"
            f"_{self.checksum:08x}.{'copy' if self.is_copy else 'par2'}"
        )


def stamp_of(segment: Path) -> tuple[int, int]:
    status = segment.stat()
    return status.st_size, max(0, int(status.st_mtime))


def checksum_of(path: Path, tick: Callable[[], None] = lambda: None) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
            tick()
    return checksum


def put_in_place(finished: Path, target: Path) -> None:
    """Replaces `target` atomically: after a crash it is the old file or the whole new one."""
    with finished.open("rb") as file:
        os.fsync(file.fileno())
    finished.replace(target)
    sync_folder(target.parent)


class ParityFolder:
    """Callers that change it must hold the repository's lock."""

    def __init__(self, repository: bytes):
        self.repository = Path(os.fsdecode(repository))
        self._top = self.repository / "parity"
        self.path = self._top / f"v{VERSION}"
        self._work = self.path / "work"

    def require_known_version(self) -> None:
        if any(int(each.name[1:]) > VERSION for each in self._versions()):
            raise HaypileError(Reason.PARITY_TOO_NEW, os.fsencode(self.repository))

    def sets(self) -> list[ParitySet]:
        """Sorted by segment. A crash can leave two sets for one segment."""
        found = filter(None, map(_SET.fullmatch, self._names()))
        return sorted(
            ParitySet(
                int(m[1]), int(m[2]), int(m[3]), int(m[4], 16), int(m[5]), int(m[6], 16),
                m[7] == "copy",
            )
            for m in found
        )  # fmt: skip

    def file(self, parity: ParitySet) -> Path:
        return self.path / parity.name

    def size(self) -> int:
        return sum(self.file(each).stat().st_size for each in self.sets())

    def create(self) -> None:
        """Never the repository's folder, which would land on an unplugged drive's mount point."""
        for folder in (self._top, self.path):
            folder.mkdir(exist_ok=True)

    @contextlib.contextmanager
    def work_folder(self) -> Iterator[Path]:
        """A new, empty folder on the same disk. A par2 left by a crash may still use an old one."""
        shutil.rmtree(self._work, ignore_errors=True)
        self.create()
        self._work.mkdir(exist_ok=True)
        try:
            yield Path(tempfile.mkdtemp(dir=self._work))
        finally:
            shutil.rmtree(self._work, ignore_errors=True)

    def last_commit(self) -> int | None:
        """The commit at which every set was last known to belong to one of the segments."""
        found = (re.fullmatch("commit_([0-9]+)", name) for name in self._names())
        return max((int(each[1]) for each in found if each), default=None)

    def note_commit(self, segment: int) -> None:
        self._keep_only("commit_", str(segment), b"")

    def config_copy(self) -> bytes | None:
        for path in self.path.glob("config_*"):
            with contextlib.suppress(OSError):
                text = path.read_bytes()
                if path.name == f"config_{zlib.crc32(text):08x}" and read_config(text):
                    return text
        return None

    def has_damaged_config(self) -> bool:
        """Can only be True if there is a sound copy to compare it with."""
        copy = self.config_copy()
        return copy is not None and is_damaged(self._config(), copy)

    def refresh_config(self) -> None:
        """Updates the copy of `config`. After a password change, the old copy would be a leak."""
        text = self._config()
        is_copied = text == self.config_copy() and len(list(self.path.glob("config_*"))) == 1
        is_sound = read_config(text) and not self.has_damaged_config()
        if self.path.is_dir() and is_sound and not is_copied:
            self._keep_only("config_", f"{zlib.crc32(text):08x}", text)

    def forget_gone(self) -> None:
        """Call after erasing: no parity may remain that could rebuild a compacted segment."""
        sizes = {each.name: each.stat().st_size for each in self.repository.glob("data/*/*")}
        for each in self.sets():
            if sizes.get(str(each.segment)) != each.size:
                self.file(each).unlink()
        for folder in (self._work, *self._versions()):
            if folder != self.path and folder.exists():
                shutil.rmtree(folder)

    def remove(self) -> None:
        if self.path.exists():
            shutil.rmtree(self.path)
        with contextlib.suppress(OSError):
            self._top.rmdir()

    def _config(self) -> bytes:
        try:
            return (self.repository / "config").read_bytes()
        except PermissionError as error:
            folder = os.fsencode(self.repository)
            raise HaypileError(Reason.DESTINATION_UNREADABLE, folder, detail=str(error)) from None
        except OSError as error:
            if shortage_behind(error):
                raise
            return b""

    def _keep_only(self, prefix: str, suffix: str, content: bytes) -> None:
        with self.work_folder() as work:
            (work / "new").write_bytes(content)
            put_in_place(work / "new", self.path / (prefix + suffix))
        for name in self._names():
            if name.startswith(prefix) and name != prefix + suffix:
                (self.path / name).unlink()

    def _names(self) -> list[str]:
        return os.listdir(self.path) if self.path.is_dir() else []

    def _versions(self) -> list[Path]:
        return [each for each in self._top.glob("v*") if re.fullmatch("v[0-9]+", each.name)]
