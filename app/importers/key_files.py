"""Copies key files from where only the other program's Borg looks. They would go with it."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

from app.desktop.folders import Folders, write_state
from app.domain.errors import HaypileError
from app.domain.importing import ImportCandidate, Tool
from app.domain.key_text import MAX_KEY_FILE_BYTES
from app.importers.files import open_regular

_FLATPAKS = {Tool.VORTA: "com.borgbase.Vorta", Tool.PIKA: "org.gnome.World.PikaBackup"}
_HEADER = re.compile(rb"BORG_KEY ([0-9a-f]{64})\n")


def copy_in(candidate: ImportCandidate, folders: Folders) -> None:
    """Never replaces a key. For a destination whose id is still unknown, any key may be its."""
    places = list(candidate.key_places)
    if name := _FLATPAKS.get(candidate.tool):
        places.append(os.fsencode(folders.home / ".var/app" / name / "config/borg/keys"))
    ours = folders.config_home / "borg/keys"
    present = dict(_keys_in([os.fsencode(ours)]))
    destinations = [each for each in candidate.plan.destinations if each.encrypted]
    for repository_id, key in _keys_in(places):
        if repository_id not in present and any(d.accepts(repository_id) for d in destinations):
            present[repository_id] = key
            write_state(ours / f"imported-{repository_id}", key)


def _keys_in(places: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    for place in places:
        try:
            paths = [os.path.join(place, name) for name in sorted(os.listdir(place))]
        except OSError:
            paths = [place]
        for path in paths:
            key = b""
            with contextlib.suppress(HaypileError), open_regular(path, MAX_KEY_FILE_BYTES) as file:
                key = file.read()
            if header := _HEADER.match(key):
                yield header[1].decode(), key
