"""A run's notes as they are stored: in compressed blocks, which runs share.

A plan mostly skips the same files each time. The paths themselves decide where a block ends, so
one note more or less changes only its own block.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence

from app.domain.paths import to_path, to_text
from app.domain.run import FileNote, NoteKind

_USUAL_NOTES = 256


def cut(notes: Iterable[FileNote]) -> Iterator[list[FileNote]]:
    block = []
    for note in notes:
        block.append(note)
        if zlib.crc32(note.path) % _USUAL_NOTES == 1:
            yield block
            block = []
    if block:
        yield block


def pack(block: Sequence[FileNote]) -> tuple[str, bytes]:
    """Returns a key that is equal for equal blocks, and what to store."""
    text = json.dumps([(note.kind, to_text(note.path), note.detail) for note in block]).encode()
    return hashlib.sha256(text).hexdigest()[:32], zlib.compress(text, 1)


def unpack(stored: bytes) -> list[FileNote]:
    """Raises one of `codec.DECODING_ERRORS` if it is damaged."""
    try:
        rows = json.loads(zlib.decompress(stored))
    except zlib.error as error:
        raise ValueError(error) from None
    return [FileNote(NoteKind(kind), to_path(path), detail) for kind, path, detail in rows]
