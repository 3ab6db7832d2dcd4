"""What reading gives, in the order of the files.

`Chunks` come first, and belong to no file until a `ReadFinished` claims all of them. A
`ReadRestarted` or an `OSError` discards them, and the error also ends its file.
"""

from typing import NamedTuple

from app.domain.run import NoteKind
from app.engine.repository.entries import Chunks


class ReadFinished(NamedTuple):
    """Files of one folder, in columns.

    A file is alone in it if it has a doubt, or if any of its chunks came in an earlier slot. So is
    a database, but for its logs.
    """

    names: list[bytes]
    stamps: list[bytes]
    packed: list[bytes]
    sizes: list[int]
    doubt: NoteKind | None = None
    is_database: bool = False


class ReadRestarted(NamedTuple):
    """The file changed during the read, and is read again."""


Result = Chunks | ReadFinished | ReadRestarted | OSError
