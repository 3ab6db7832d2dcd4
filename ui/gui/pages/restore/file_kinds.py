"""What sort of file an entry is, judged by its mode and name."""

import mimetypes
import os
import stat
from enum import Enum


class FileKind(Enum):
    """The values name icons."""

    FOLDER = "folder"
    LINK = "file-symlink"
    SPECIAL = "file-cog"
    PICTURE = "file-image"
    SOUND = "file-music"
    VIDEO = "file-play"
    TEXT = "file-text"
    OTHER = "file"


_BY_MEDIA_TYPE = {
    "image": FileKind.PICTURE,
    "audio": FileKind.SOUND,
    "video": FileKind.VIDEO,
    "text": FileKind.TEXT,
}


def kind_of(path: bytes, mode: int = stat.S_IFREG) -> FileKind:
    if stat.S_ISDIR(mode):
        return FileKind.FOLDER
    if stat.S_ISLNK(mode):
        return FileKind.LINK
    if not stat.S_ISREG(mode):
        return FileKind.SPECIAL
    suffix = os.fsdecode(os.path.splitext(path)[1]).lower()
    media_type = mimetypes.types_map.get(suffix) or mimetypes.common_types.get(suffix, "")
    return _BY_MEDIA_TYPE.get(media_type.partition("/")[0], FileKind.OTHER)
