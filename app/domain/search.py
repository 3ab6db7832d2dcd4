"""What a search asks for."""

from app.domain.file_kinds import FileKind
from app.domain.period import ANY_TIME, Period
from app.domain.values import frozen

SEARCHABLE_KINDS = (
    FileKind.DOCUMENT,
    FileKind.PICTURE,
    FileKind.VIDEO,
    FileKind.SOUND,
    FileKind.ARCHIVE,
    FileKind.CODE,
    FileKind.FOLDER,
)


@frozen
class SearchFilter:
    kind: FileKind | None = None
    modified: Period = ANY_TIME


NO_FILTER = SearchFilter()
