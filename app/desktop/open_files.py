"""Which files programs have open, as far as /proc shows it. It touches none of those files."""

import contextlib
import os
import time

from app.domain.paths import is_within

_SECONDS_FRESH = 2


class OpenFiles:
    def __init__(self) -> None:
        self._paths: set[bytes] = set()
        self._expiry = 0.0

    def paths(self) -> set[bytes]:
        if time.monotonic() > self._expiry:
            self._look()
        return self._paths

    def any_within(self, *tops: bytes) -> bool:
        """Always rescans /proc, unlike `paths`."""
        self._look()
        return any(is_within(path, top) for path in self._paths for top in tops)

    def _look(self) -> None:
        self._paths = set()
        for process in filter(bytes.isdigit, os.listdir(b"/proc")):
            folder = b"/proc/%b/fd/" % process
            with contextlib.suppress(OSError):
                for descriptor in os.listdir(folder):
                    with contextlib.suppress(OSError):
                        self._paths.add(os.readlink(folder + descriptor))
        self._expiry = time.monotonic() + _SECONDS_FRESH
