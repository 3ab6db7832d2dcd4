"""Judges whether a segment file is intact, and matches the index."""

import logging
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from borg.helpers import IntegrityError
from borg.platform import SaveFile
from borg.repository import MAGIC, TAG_COMMIT, TAG_PUT, LoggedIO

from app.engine.repository.failures import shows_damage
from app.engine.repository.folder.repository import FolderRepository
from app.locations.parity_folder import ParityFolder, ParitySet

log = logging.getLogger(__name__)

COMMIT_SEGMENT: bytes = MAGIC + LoggedIO.COMMIT


class Segments:
    """Reads the repository's files, and changes none. It needs no key."""

    def __init__(self, repository: FolderRepository, tick: Callable[[], None]):
        self._repository, self._tick = repository.borg, tick
        self.index = repository.load_index(tick)
        self.indexed: int | None = repository.borg.get_index_transaction_id()
        positions = () if self.index.is_damaged else self.index.positions.iteritems()
        self.live = Counter(segment for _, (segment, _) in positions)
        """The number of chunks in use in each segment. Empty without an index."""
        self.last = max([*self.index.segments, self.indexed or 0])
        """The last committed segment. Borg treats later ones as left by an interrupted run."""

    def undone(self, folder: ParityFolder) -> list[ParitySet]:
        """The parity of commits that Borg has rolled back because their last segment was lost.

        Some of their segments are then still there, which is never so after a deliberate rollback.
        """
        sets = [each for each in folder.sets() if each.segment > self.last]
        if not sets or sets[-1].segment != folder.last_commit():
            return []
        found = ((each, self.content(each.segment)) for each in sets)
        agreements = {content == each.content for each, content in found if content is not None}
        return sets if agreements == {True} else []

    def path(self, segment: int, root: Path | None = None) -> Path:
        return Path(self._log(root).segment_filename(segment))

    def content(self, segment: int, root: Path | None = None) -> int | None:
        """A checksum of its entries, or None if it is damaged or missing.

        With `root`, the file is the one below that folder.
        """
        files = self._log(root)
        try:
            return self._read(files, segment)
        except (IntegrityError, OSError) as error:
            if isinstance(error, OSError) and not shows_damage(error.errno):
                raise
            log.warning("Segment %d: %s", segment, error)
            return None
        finally:
            files.close()

    def _read(self, files: Any, segment: int) -> int:
        is_indexed = not self.index.is_damaged and segment <= self.last
        checksum = live = 0
        tag = None
        for tag, chunk_id, offset, data in files.iter_objects(segment, include_data=True):
            self._tick()
            checksum = zlib.crc32(data or b"", zlib.crc32(chunk_id or b"", checksum))
            if is_indexed and tag == TAG_PUT and (indexed := self.index.positions.get(chunk_id)):
                live += indexed == (segment, offset)
                if indexed < (segment, offset):
                    raise IntegrityError("it is newer than the index")
        if live != self.live[segment]:
            raise IntegrityError("it lacks chunks that the index names")
        if segment == self.indexed and tag != TAG_COMMIT:
            raise IntegrityError("it lacks its commit")
        return checksum

    def _log(self, root: Path | None) -> Any:
        repository = self._repository
        return LoggedIO(str(root or repository.path), 0, repository.segments_per_dir)


def write_atomically(path: Path, content: bytes) -> None:
    with SaveFile(str(path), binary=True) as file:
        file.write(content)
