"""What a search asks for."""

from dataclasses import dataclass

from app.domain.file_kinds import FileKind
from app.domain.period import ANY_TIME, Period

SEARCHABLE_KINDS = (
    FileKind.DOCUMENT,
    FileKind.PICTURE,
    FileKind.VIDEO,
    FileKind.SOUND,
    FileKind.ARCHIVE,
    FileKind.CODE,
    FileKind.FOLDER,
)


@dataclass(frozen=True)
class SearchFilter:
    kind: FileKind | None = None
    modified: Period = ANY_TIME


NO_FILTER = SearchFilter()
