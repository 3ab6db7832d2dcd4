"""Reads untrusted settings files, with limits on their size."""

import json
import os
import re
import stat
from typing import BinaryIO, TypeVar

from app.domain.errors import HaypileError, Reason
from app.shortages import shortage_behind

T = TypeVar("T")
MAX_PLANS = 200


def open_regular(path: bytes, limit: int) -> BinaryIO:
    """Refuses what is too large, and a pipe or device, which might never end."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise HaypileError(Reason.FILE_UNREADABLE, path, detail="not a regular file")
        if status.st_size > limit:
            raise HaypileError(Reason.FILE_TOO_LARGE, path, detail=f"over {limit:,} bytes")
        return open(path, "rb")
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None


def read_text(path: bytes, limit: int) -> str:
    with open_regular(path, limit) as file:
        try:
            text = file.read(limit).decode("utf-8-sig")
        except OSError as error:
            raise unreadable(path, error) from None
        except UnicodeDecodeError as error:
            # A file that was cut inside a character is not in another encoding.
            cut = error.reason == "unexpected end of data"
            reason = Reason.IMPORT_DAMAGED if cut else Reason.FILE_ENCODING
            raise HaypileError(reason, path) from None
    if "\0" in text:
        raise HaypileError(Reason.FILE_ENCODING, path)
    return text


def parse_json(text: str, path: bytes) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise HaypileError(Reason.IMPORT_TOO_COMPLEX, path) from None
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or not re.search(r"[]}]", text[error.pos :])
        if is_cut:
            raise damaged(path, str(error)) from None
        raise bad_syntax(path, error.lineno, error.msg) from None
    except ValueError as error:
        raise damaged(path, str(error)) from None


def limited(plans: list[T], path: bytes) -> list[T]:
    if len(plans) > MAX_PLANS:
        raise HaypileError(Reason.IMPORT_TOO_COMPLEX, path)
    return plans


def damaged(path: bytes, detail: str) -> HaypileError:
    return HaypileError(Reason.IMPORT_DAMAGED, path, detail=detail)


def bad_syntax(path: bytes, line: int, cause: str) -> HaypileError:
    return HaypileError(Reason.IMPORT_SYNTAX, path, str(line), cause)


def unreadable(path: bytes, error: Exception) -> HaypileError:
    if problem := shortage_behind(error):
        return HaypileError.of(problem)
    return HaypileError(Reason.FILE_UNREADABLE, path, detail=getattr(error, "strerror", "") or "")
