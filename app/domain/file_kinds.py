"""What kind of file a name suggests. The table is ours, so every computer gives the same answer."""

import stat
from enum import StrEnum


class FileKind(StrEnum):
    FOLDER = "folder"
    DOCUMENT = "document"
    PICTURE = "picture"
    VIDEO = "video"
    SOUND = "sound"
    ARCHIVE = "archive"
    CODE = "code"
    LINK = "link"
    SPECIAL = "special"
    """A device, pipe or socket."""
    OTHER = "other"


_TABLE = {
    FileKind.DOCUMENT: b"pdf txt md markdown rst org tex rtf csv tsv eml epub mobi djvu ps xps"
    b" odt ott fodt ods ots fods odp otp fodp odg doc docx docm dotx xls xlsx xlsm ppt pptx ppsx"
    b" pages numbers abw gnumeric lyx wpd",
    FileKind.PICTURE: b"jpg jpeg jpe jfif png gif webp avif heic heif hif jxl jp2 tif tiff bmp ico"
    b" svg pbm pgm ppm pnm tga xbm xpm psd xcf kra"
    b" dng cr2 cr3 crw nef nrw arw orf pef raf rw2 srw",
    FileKind.VIDEO: b"mp4 m4v mov mkv webm avi wmv mpg mpeg mts m2ts 3gp 3g2 ogv flv vob",
    FileKind.SOUND: b"mp3 m4a m4b aac flac ogg oga opus wav wma aif aiff amr ape wv au mid midi",
    FileKind.ARCHIVE: b"zip 7z rar tar gz tgz bz2 xz zst lz4 iso deb rpm",
    FileKind.CODE: b"c h cc cpp hpp cs go java kt js jsx ts tsx php pl py rb rs lua sh sql swift"
    b" css scss htm html xml json toml yaml yml ini cfg conf ipynb",
}
SUFFIXES = {kind: frozenset(suffixes.split()) for kind, suffixes in _TABLE.items()}
"""In lower case, and without the dot."""
_BY_SUFFIX = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}


def suffix_of(path: bytes) -> bytes:
    """In lower case, and without the dot. A name such as `.png` has none."""
    stem, _, suffix = path.rpartition(b"/")[2].rpartition(b".")
    return suffix.lower() if stem else b""


def kind_of(path: bytes, mode: int = stat.S_IFREG) -> FileKind:
    if stat.S_ISREG(mode):
        return _BY_SUFFIX.get(suffix_of(path), FileKind.OTHER)
    if stat.S_ISDIR(mode):
        return FileKind.FOLDER
    return FileKind.LINK if stat.S_ISLNK(mode) else FileKind.SPECIAL
