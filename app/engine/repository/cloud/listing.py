"""What a listing of a cloud repository's folder shows."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

UNFINISHED = ".haypile-new"
"""Ends the name under which a file is uploaded, where half of one would show."""

_SEGMENT = re.compile(r"data/[0-9]{1,10}/([0-9]{1,10})")
_INDEX_FILE = re.compile(r"(index|hints|integrity)\.([0-9]{1,10})")


class File(NamedTuple):
    size: int
    time: datetime


@dataclass(frozen=True)
class Listing:
    files: dict[str, File] = field(default_factory=dict)
    folders: frozenset[str] = frozenset()

    @cached_property
    def segments(self) -> dict[int, int]:
        """The size of each, in ascending order."""
        found = ((_SEGMENT.fullmatch(name), file) for name, file in self.files.items())
        return dict(sorted((int(match[1]), file.size) for match, file in found if match))

    @cached_property
    def index(self) -> int | None:
        """The commit of the newest index."""
        indexes = (n for n in self.index_files if n.startswith("index.") and self.files[n].size)
        return max((int(name.partition(".")[2]) for name in indexes), default=None)

    @property
    def has_backups(self) -> bool:
        """Whether it looks like a repository, even without a config."""
        has_data = "data" in self.folders or bool(self.segments)
        return has_data and (self.index is not None or "nonce" in self.files)

    @property
    def index_files(self) -> list[str]:
        return list(filter(_INDEX_FILE.fullmatch, self.files))

    @property
    def leftovers(self) -> list[str]:
        return [name for name in self.files if name.endswith(UNFINISHED)]

    def starting_with(self, prefix: str) -> list[str]:
        return [name for name in self.files if name.startswith(prefix)]
