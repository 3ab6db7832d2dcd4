"""What a backup leaves in the files cache, so that the next can repeat unchanged folders whole."""

from typing import Any, NamedTuple

from app.catalog.files_cache import FilesCacheReader


class Folders(NamedTuple):
    """A backup's folders in the order of the walk, in columns. Each counts without its subfolders.

    A *span* is a run of folders whose items fill whole pieces of the item stream.
    """

    paths: list[bytes]
    depths: list[int]
    fingerprints: list[bytes]
    """Empty for a folder that has to be walked every time."""
    shares: list[bytes]
    """The turns in which some of its files are read again, in two bytes each."""
    pieces: list[bytes]
    """For the first folder of a span, the ids of its pieces. Empty for the others."""
    lengths: list[int]
    digests: list[bytes]
    """The length and a hash of the folder's part of the item stream."""
    files: list[int]
    regular_files: list[int]
    sizes: list[int]
    stored_sizes: list[int]

    @classmethod
    def empty(cls) -> "Folders":
        return cls._make([] for _ in cls._fields)

    def extend(self, other: "Folders", start: int, stop: int) -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours += theirs[start:stop]  # type: ignore[index]

    def end_of_span(self, folder: int) -> int:
        pieces = self.pieces
        return next((at for at in range(folder + 1, len(pieces)) if pieces[at]), len(pieces))

    def start_of_span(self, folder: int) -> int:
        return next((at for at in range(folder, 0, -1) if self.pieces[at]), 0)

    def ends(self) -> list[int]:
        """For each folder, the first that is not below it."""
        depths, open_folders = self.depths, [0]
        ends = [len(depths)] * len(depths)
        for at in range(1, len(depths)):
            while len(open_folders) > depths[at]:
                ends[open_folders.pop()] = at
            open_folders.append(at)
        return ends


class Surroundings(NamedTuple):
    """What else the folders' items depended on."""

    rules: bytes
    mounts: list[Any]
    file_systems: dict[bytes, bytes]
    """The identity of each file system that was entered, by its mount point."""
    owners: list[Any]
    """Each pair of ids that was met, and its names."""


class Outline(NamedTuple):
    backup_id: str
    folders: Folders
    surroundings: Surroundings

    @classmethod
    def load(cls, files_cache: FilesCacheReader) -> "Outline | None":
        if stored := files_cache.outline():
            return cls(stored[0], Folders(*stored[1]), Surroundings(*stored[2]))
        return None
