"""Expands a source with wildcards. Unlike `glob`, this reports the folders that it cannot read."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from app.domain.backup import Root
from app.domain.paths import prefix_of, to_text
from app.domain.wildcards import has_wildcard


def expand(
    pattern: bytes,
    root: Root,
    is_excluded: Callable[[bytes, bool], bool],
    on_error: Callable[[bytes, OSError], None],
) -> tuple[list[bytes], bool]:
    """Returns the matches that are not excluded, and whether anything was excluded.

    `is_excluded` is also told whether the path is only a folder on the way to a match.
    A match that is a symbolic link is not followed: nobody has chosen what it points to.
    """
    found, has_excluded = [root.path], False
    parts = pattern[len(prefix_of(root.source)) :].split(b"/")
    for depth, part in enumerate(parts, 1):
        folders, found = found, []
        for folder in map(os.path.realpath, folders):
            try:
                paths = list(_matches_in(folder, part))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                on_error(folder, error)
                continue
            wanted = [path for path in paths if not is_excluded(path, depth < len(parts))]
            has_excluded |= len(wanted) < len(paths)
            found += wanted
    return found, has_excluded


def _matches_in(folder: bytes, part: bytes) -> Iterator[bytes]:
    if not has_wildcard(part):
        os.lstat(prefix_of(folder) + part)
        yield prefix_of(folder) + part
        return
    for name in sorted(os.listdir(folder)):
        is_hidden = name.startswith(b".") and not part.startswith(b".")
        if not is_hidden and fnmatchcase(to_text(name), to_text(part)):
            yield prefix_of(folder) + name
