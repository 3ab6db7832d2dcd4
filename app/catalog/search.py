"""Finding paths across all backups of a series."""

import stat
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from app.catalog.items import fold
from app.catalog.reader import IS_FOLDER, CatalogReader
from app.domain.backup import Entry, Presence
from app.domain.file_kinds import SUFFIXES, FileKind
from app.domain.paths import outermost, parents, prefix_of, to_path
from app.domain.period import ANY_TIME
from app.domain.search import SearchFilter

MAX_WORDS = 20
_NAME = "coalesce(folded, name)"
_ANY = "1"
_STAR = b"\0"
"""Stands for a typed `*` while the text is folded, which turns other characters into `*` too."""


def search(reader: CatalogReader, text: str, only: SearchFilter, limit: int | None) -> list[Entry]:
    """Names that hold every word, best match first. Text before a `/` is sought in the folder.

    A word with `*` also matches as a pattern for the whole name, and so does the whole text.
    Each path is listed once, with its newest version that passes the filter.
    """
    folder, _, name = fold(to_path(text).replace(b"*", _STAR)).rstrip(b"/").rpartition(b"/")
    if not name or "\0" in text:
        return []
    words = list(dict.fromkeys(name.split()[:MAX_WORDS])) or [name]
    reader.db.create_scalar_function("fold", fold, 1, deterministic=True)
    reader.db.create_scalar_function("matches", _matches, 2, deterministic=True)
    literally = " AND ".join(_holds(_NAME, word) for word in words)
    by_name = literally
    if _STAR in name:
        by_name = " AND ".join(f"({_holds(_NAME, word)} OR {_fits(word)})" for word in words)
        by_name += f" OR {_fits(name.strip())}" if name.strip() != words[0] else ""
    passes = _passes(only)
    conditions = f"{passes} AND {_lies_in(folder)}" if folder else passes
    # Folders such as /home that only lead to a source are left out of the results.
    roots = {root.path for backup in reader.timeline.backups for root in backup.roots}
    leading = {above for root in outermost(roots) for above in parents(root)}
    # Names with a real `*` come first, so that no limit cuts them off.
    loose = f"NOT ({literally})" if _STAR in name else "0"
    rows = reader.db.execute(
        "SELECT (SELECT path FROM folder WHERE id = folder) AS path, name FROM ("
        f" SELECT folder, name, {loose} AS loose,"
        f" instr({_NAME}, {_blob(words[0].partition(_STAR)[0])}) != 1 AS within"
        f" FROM version WHERE series = ? AND ({by_name}) AND {conditions}"
        " GROUP BY folder, name ORDER BY loose, within, length(name) LIMIT ?)"
        " ORDER BY loose, within, length(name), name, path",
        [reader.timeline.series, -1 if limit is None else limit + len(leading)],
    ).fetchall()
    paths = (prefix_of(path) + name for path, name in rows)
    found = (_newest(reader, path, passes) for path in paths if path not in leading)
    return list(filter(None, found))[:limit]


def _newest(reader: CatalogReader, path: bytes, passes: str) -> Entry | None:
    now = reader.timeline.last_rank
    last = reader.last_entry(path, now)
    version = last if passes == _ANY else reader.last_entry(path, now, passes)
    if version and version != last:  # It was replaced, not deleted.
        return replace(version, presence=Presence.PRESENT, deleted=None)
    return version


def _blob(value: bytes) -> str:
    return f"x'{value.hex()}'"


def _holds(column: str, word: bytes) -> str:
    # instr() rather than LIKE or GLOB, which have wildcards of their own and expect UTF-8.
    return f"instr({column}, {_blob(word.replace(_STAR, b'*'))})"


def _fits(pattern: bytes) -> str:
    """Calls into Python only where the order of several pieces is still in question."""
    if _STAR not in pattern:
        return "0"
    head, *middle, tail = pattern.split(_STAR)
    middle = list(filter(None, middle))
    tests = [f"length({_NAME}) >= {len(pattern.replace(_STAR, b''))}"]
    tests += [f"substr({_NAME}, 1, {len(head)}) = {_blob(head)}"] if head else []
    tests += [f"substr({_NAME}, -{len(tail)}) = {_blob(tail)}"] if tail else []
    inner = f"substr({_NAME}, {len(head) + 1}, length({_NAME}) - {len(head) + len(tail)})"
    tests += [_holds(inner, piece) for piece in list(dict.fromkeys(middle))[:MAX_WORDS]]
    tests += [f"matches({inner}, {_blob(_STAR.join(middle))})"] if len(middle) > 1 else []
    return f"({' AND '.join(tests)})"


def _matches(text: bytes, pieces: bytes) -> bool:
    """Whether the text holds the pieces in order. It never goes back, so no pattern is slow."""
    start = 0
    for piece in pieces.split(_STAR):
        if (start := text.find(piece, start)) < 0:
            return False
        start += len(piece)
    return True


def _lies_in(folder: bytes) -> str:
    return f"folder IN (SELECT id FROM folder WHERE matches(fold(path), {_blob(folder)}))"


def _passes(only: SearchFilter) -> str:
    tests = []
    if only.kind is FileKind.FOLDER:
        tests.append(IS_FOLDER)
    elif only.kind:
        tests.append(is_file_of(SUFFIXES[only.kind]))
    if only.modified != ANY_TIME:
        times = only.modified.nanoseconds()
        tests.insert(0, f"mtime >= {times.start} AND mtime < {times.stop}")
    return " AND ".join(tests) or _ANY


def is_file_of(suffixes: Iterable[bytes]) -> str:
    """The condition for a regular file with one of these suffixes."""
    endings = sorted((b"." + suffix for suffix in suffixes), key=len)
    by_length = (
        f"substr({_NAME}, -{length}) IN ({','.join(map(_blob, some))})"
        f" AND length({_NAME}) > {length}"
        for length, some in groupby(endings, len)
    )
    return f"({' OR '.join(by_length)}) AND mode & {0o170000} = {stat.S_IFREG}"
