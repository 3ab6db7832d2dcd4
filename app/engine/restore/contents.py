"""Compares a file with its backup by chunk ids, so that nothing has to be fetched."""

import os
import stat
from collections.abc import Callable

from app.catalog import items
from app.catalog.undo_record import Content
from app.engine.source.opening import open_current


def content_of(item: items.Item) -> Content:
    kind = stat.S_IFMT(item[b"mode"])
    if kind == stat.S_IFREG:
        return kind, item.get(b"chunks", ())
    return kind, item[b"source"] if kind == stat.S_IFLNK else item.get(b"rdev", 0)


def has_content(
    path: bytes,
    current: os.stat_result,
    content: Content,
    id_hash: Callable[[bytes], bytes],
    tick: Callable[[], None],
) -> bool:
    kind, stored = content
    if kind != stat.S_IFMT(current.st_mode):
        return False
    if kind != stat.S_IFREG:
        return bool(stored == (os.readlink(path) if kind == stat.S_IFLNK else current.st_rdev))
    if current.st_size != sum(chunk[1] for chunk in stored):
        return False
    try:
        with open_current(path) as file:
            for chunk in stored:
                tick()
                if id_hash(file.read(chunk[1])) != chunk[0]:
                    return False
    except OSError:
        return False
    return True
