"""Where restored files go, and what they are called."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from app.model.paths import is_within

MAX_NAME_BYTES = 255


def telling_names(paths: Sequence[bytes]) -> list[bytes]:
    """Each path's name, with as many parent folders as tell it from the others."""
    parts = [path.split(b"/")[1:] for path in paths]
    kept = [1] * len(paths)
    while True:
        names = [b"/".join(part[-n:]) for part, n in zip(parts, kept, strict=True)]
        uses = Counter(names)
        clashing = {name for name in uses if uses[name] > 1}
        for nested in (name for name in uses if b"/" in name):
            for other in uses:
                if other != nested and is_within(nested, other):
                    clashing |= {nested, other}
        growing = [i for i, n in enumerate(names) if n in clashing and kept[i] < len(parts[i])]
        if not growing:
            return names
        for index in growing:
            kept[index] += 1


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
