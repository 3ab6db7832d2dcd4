"""Reads chunks in a known order with few round trips, and lets other reads come in between."""

from collections.abc import Iterable

from app.engine.repository.base import Repository

_BYTES_AT_ONCE = 8 << 20
_FEWEST, _MOST = 32, 2000


class ReadAhead:
    def __init__(self, repository: Repository, expected: Iterable[bytes] = (), keeps: bool = False):
        """If it `keeps` them, a few megabytes of chunks can be read again without a request."""
        self._repository = repository
        self._room = _BYTES_AT_ONCE if keeps else 0
        self._kept: dict[bytes, bytes | None] = {}
        self._fetched: dict[bytes, bytes | None] = {}
        self._at_once = _FEWEST
        self.expect(expected)

    def expect(self, chunk_ids: Iterable[bytes]) -> None:
        """Replaces what was expected before."""
        self._expected = list(dict.fromkeys(chunk_ids))
        self._places = {chunk_id: at for at, chunk_id in enumerate(self._expected)}

    def read(self, chunk_id: bytes) -> bytes | memoryview:
        """Raises UnreadableError."""
        if chunk_id in self._kept:
            return self._repository.decoder.decode(chunk_id, self._kept[chunk_id])
        if chunk_id not in self._fetched:
            if (at := self._places.get(chunk_id)) is None:
                return self._repository.read(chunk_id)
            self._fetch(self._expected[at : at + self._at_once])
        return self._repository.decoder.decode(chunk_id, self._fetched[chunk_id])

    def _fetch(self, chunk_ids: list[bytes]) -> None:
        self._fetched = dict(zip(chunk_ids, self._repository.fetch_many(chunk_ids), strict=True))
        size = sum(len(stored or b"") for stored in self._fetched.values())
        if size < self._room:
            self._room -= size
            self._kept |= self._fetched
        fitting = len(chunk_ids) * _BYTES_AT_ONCE // (size + 1)
        self._at_once = max(_FEWEST, min(fitting, 4 * self._at_once, _MOST))
