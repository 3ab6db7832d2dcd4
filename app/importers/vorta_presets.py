"""A profile only names its exclusion presets. Their patterns are in the installed Vorta."""

import contextlib
import glob
import os

from app.domain.errors import HaypileError
from app.importers.fields import Fields
from app.importers.files import parse_json, read_text

_FLATPAK = "flatpak/app/com.borgbase.Vorta/current/active/files"
_PREFIXES = (
    f"~/.local/share/{_FLATPAK}",
    "~/.local/share/pipx/venvs/vorta",
    "~/.local/pipx/venvs/vorta",
    "~/.local",
    f"/var/lib/{_FLATPAK}",
    "/usr/local",
    "/usr",
)
_FILES = "lib/python3*/*-packages/vorta/assets/exclusion_presets/*.json"
_MAX_BYTES = 1_000_000


def installed_presets() -> dict[str, list[str]]:
    presets: dict[str, list[str]] = {}
    for prefix in map(os.path.expanduser, _PREFIXES):
        for path in sorted(glob.glob(os.fsencode(f"{glob.escape(prefix)}/{_FILES}"))):
            with contextlib.suppress(HaypileError):
                listed = Fields({"presets": parse_json(read_text(path, _MAX_BYTES), path)}, path)
                for preset in listed.groups("presets"):
                    if "os:linux" in preset.texts("tags"):
                        presets.setdefault(preset.text("slug"), preset.texts("patterns"))
    return presets
