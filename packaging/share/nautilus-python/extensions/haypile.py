"""Adds "Restore earlier versions" to GNOME Files. It runs there, on the system's Python."""

import os
import subprocess
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from gi.repository import GLib, GObject, Nautilus

_LABELS = {
    "C": "Restore earlier versions",
    "en": "Restore earlier versions",
    "de": "Frühere Versionen wiederherstellen",
    "fr": "Restaurer des versions précédentes",
}


class HaypileMenu(GObject.GObject, Nautilus.MenuProvider):
    def get_file_items(self, files: list[Any]) -> list[Any]:
        return _items("file", files[0]) if len(files) == 1 else []

    def get_background_items(self, folder: Any) -> list[Any]:
        return _items("folder", folder)


def _items(kind: str, file: Any) -> list[Any]:
    if file.get_uri_scheme() != "file":
        return []
    path = os.fsdecode(unquote_to_bytes(urlsplit(file.get_uri()).path))
    label = next(_LABELS[name] for name in GLib.get_language_names() if name in _LABELS)
    item = Nautilus.MenuItem(name=f"Haypile::{kind}", label=label)
    item.connect("activate", lambda _item: subprocess.Popen(["haypile", "--show", path]))
    return [item]
