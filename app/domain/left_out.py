"""What a plan's sources and exclusions leave out, judged by the path alone."""

from collections.abc import Iterable
from functools import cache

from app.domain.coverage import checksum_of
from app.domain.matching import Matcher
from app.domain.paths import parents, split


class LeftOut:
    def __init__(self, sources: Iterable[bytes], matcher: Matcher, checksums: Iterable[int] = ()):
        """`checksums` are those of a backup's `Omissions`."""
        self._checksums = set(checksums)
        self._sources = set(sources)
        self._toward_sources = self._sources.union(*map(parents, self._sources))
        self._matcher = matcher
        self._top_for_contents = cache(self._find_top_for_contents)

    def top(self, path: bytes, is_folder: bool) -> bytes | None:
        """The outermost path that is left out and holds this one, or is this one."""
        if path in self._toward_sources:
            return None
        if above := self._top_for_contents(split(path)[0]):
            return path if above in self._toward_sources else above
        return path if self._matches(path, is_folder) else None

    def _matches(self, path: bytes, is_folder: bool) -> bool:
        is_omitted = bool(self._checksums) and checksum_of(path) in self._checksums
        return is_omitted or bool(self._matcher.matching(path, split(path)[1], is_folder))

    def _find_top_for_contents(self, folder: bytes) -> bytes | None:
        matched = outside = None
        for path in (folder, *parents(folder)):
            if path in self._sources:
                return matched
            if path not in self._toward_sources:
                outside = path
            if self._matches(path, True):
                matched = path
        return outside or folder
