"""Comparing absolute, normalised paths without touching the disk."""

from collections.abc import Iterable, Iterator, Set


def is_within(path: bytes, folder: bytes) -> bool:
    """Whether the path is the folder or lies below it."""
    return path == folder or path.startswith(prefix_of(folder))


def prefix_of(folder: bytes) -> bytes:
    return folder if folder == b"/" else folder + b"/"


def split(path: bytes) -> tuple[bytes, bytes]:
    parent, _, name = path.rpartition(b"/")
    return parent or b"/", name


def parents(path: bytes) -> Iterator[bytes]:
    """The path's parent folders, nearest first, ending with the root."""
    while path != b"/":
        path = split(path)[0]
        yield path


def outermost(paths: Iterable[bytes]) -> list[bytes]:
    """The paths that lie below none of the others, sorted."""
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(parents(path)))


def rebased(path: bytes, old: bytes, new: bytes) -> bytes:
    """Moves a path from within the folder `old` to within the folder `new`."""
    return new if path == old else prefix_of(new) + path[len(prefix_of(old)) :]


def at_most(limit: int, paths: Iterable[bytes]) -> tuple[bytes, ...]:
    """Replace the deepest paths by their folders until few enough remain."""
    kept = outermost(paths)
    while len(kept) > limit:
        deepest = max(path.count(b"/") for path in kept)
        kept = outermost(split(p)[0] if p.count(b"/") == deepest else p for p in kept)
    return tuple(kept)


def innermost_holding(path: bytes, folders: Iterable[bytes]) -> bytes:
    """The deepest of the folders that contains the path, or else the root."""
    return max((folder for folder in folders if is_within(path, folder)), key=len, default=b"/")


def is_within_any(path: bytes, folders: Set[bytes]) -> bool:
    return path in folders or not folders.isdisjoint(parents(path))


def to_path(text: str) -> bytes:
    """Patterns and settings files are UTF-8, whatever the locale is."""
    return text.encode("utf-8", "surrogateescape")


def to_text(path: bytes) -> str:
    return path.decode("utf-8", "surrogateescape")
