"""Where restored files go, and what they are called."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from app.domain.backup import Backup
from app.domain.commands import is_output
from app.domain.new_home import in_new_home
from app.domain.paths import is_within, parents, split
from app.domain.restore import Pick, Placement

MAX_NAME_BYTES = 255


def unique_names(paths: Sequence[bytes]) -> list[bytes]:
    """Each path's name, with as many parent folders as are needed to make it unique."""
    parts = {path: path.split(b"/")[1:] for path in paths}
    kept = dict.fromkeys(parts, 1)
    while True:
        names = {path: b"/".join(parts[path][-kept[path] :]) for path in parts}
        clashing = _clashing(Counter(names.values()))
        growing = [p for p in parts if names[p] in clashing and kept[p] < len(parts[p])]
        if not growing:
            return [names[path] for path in paths]
        for path in growing:
            kept[path] += 1


def _clashing(uses: Counter[bytes]) -> set[bytes]:
    """Names that are used twice, or of which one would land inside another."""
    clashing = {name for name, times in uses.items() if times > 1}
    for name in uses:
        for outer in parents(b"/" + name):
            if outer[1:] in uses:
                clashing |= {name, outer[1:]}
    return clashing


def chosen_folder(target: bytes, folder: bytes | None, backup: Backup) -> bytes:
    """The last folder to which a restore follows symbolic links: the chosen one, or the source."""
    parent = split(target)[0]
    sources = (root.path for root in backup.roots if is_within(parent, root.path))
    return folder or max(sources, key=len, default=parent)


def in_place(backup: Backup, path: bytes, home: bytes) -> Placement:
    """Restores to the original path. Old home folders and commands' output go to today's home."""
    if is_output(path):
        return Placement(backup.id, path, home.rstrip(b"/") + path, home)
    target = in_new_home(path, [backup.home], home)
    if target == path:
        return Placement(backup.id, path, path)
    chosen = chosen_folder(path, None, backup)
    base = in_new_home(chosen, [backup.home], home) if is_within(chosen, backup.home) else home
    return Placement(backup.id, path, target, split(home)[0] if target == home else base)


def everything(backups: Sequence[Backup]) -> tuple[Pick, ...]:
    """Picks the newest backup. A source that it lacks comes from the last backup that had it."""
    newest = backups[-1]
    if newest.complete or not newest.roots:
        return (Pick(newest),)
    return tuple(
        Pick(
            next((each for each in reversed(backups) if each.covers(root.path)), newest), root.path
        )
        for root in newest.roots
    )


def names_beside(name: bytes, label: bytes, is_folder: bool) -> Iterator[bytes]:
    """`notes (restored).txt`, `notes (restored 2).txt` and so on."""
    stem, extension = (name, b"") if is_folder else posixpath.splitext(name)
    if stem.endswith(b".tar"):
        stem, extension = stem[:-4], b".tar" + extension
    if len(extension) > 20:
        stem, extension = name, b""
    for number in count(1):
        suffix = b" (%s%s)%s" % (label, b" %d" % number if number > 1 else b"", extension)
        room = MAX_NAME_BYTES - len(suffix)
        while room < len(stem) and room and stem[room] & 0xC0 == 0x80:
            room -= 1  # Never cut inside a UTF-8 character.
        yield stem[:room] + suffix
