"""Finds settings files, and tells by its content which program wrote one."""

import os
from pathlib import Path

from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Reason
from app.domain.importing import ImportCandidate
from app.importers import haypile, pika, vorta, vorta_database
from app.importers.fields import Fields
from app.importers.files import limited, open_regular, parse_json, read_text

MAX_JSON_BYTES = 10_000_000
SYSTEM_CONFIG = Path("/etc")


def usual_files(folders: Folders) -> list[bytes]:
    flatpak = folders.home / ".var/app"
    files = [
        folders.data_home / "Vorta/settings.db",
        flatpak / "com.borgbase.Vorta/data/Vorta/settings.db",
        folders.config_home / "pika-backup/backup.json",
        flatpak / "org.gnome.World.PikaBackup/config/pika-backup/backup.json",
    ]
    for top in (folders.config_home, SYSTEM_CONFIG):
        files.append(top / "borgmatic/config.yaml")
        if os.access(top / "borgmatic.d", os.R_OK | os.X_OK):
            listed = (top / "borgmatic.d").glob("*")
            files += sorted(file for file in listed if file.suffix in (".yaml", ".yml"))
    return [os.fsencode(file) for file in files if os.path.isfile(file)]


def read(path: bytes, folders: Folders) -> list[ImportCandidate]:
    """Returns at least one plan, or raises."""
    if not (candidates := _read(path, folders)):
        raise HaypileError(Reason.IMPORT_EMPTY, path)
    return candidates


def _read(path: bytes, folders: Folders) -> list[ImportCandidate]:
    with open_regular(path, vorta_database.MAX_BYTES) as file:
        start = file.read(len(vorta_database.MAGIC))
    if start == vorta_database.MAGIC:
        return list(map(vorta.read, limited(vorta_database.profiles(path), path)))
    text = read_text(path, MAX_JSON_BYTES)
    if not text.lstrip().startswith(("{", "[")):
        from app.importers import borgmatic  # Late, since YAML is slow to import.

        return [borgmatic.read(path, folders)]
    data = parse_json(text, path)
    if haypile.recognises(data):
        return haypile.read(data, path)
    if vorta.recognises(data):
        return [vorta.read(Fields(data, path))]
    if data == [] or pika.recognises(data):
        entries = limited(Fields({"backup": data}, path).groups("backup"), path)
        return [pika.read(entry, folders) for entry in entries]
    raise HaypileError(Reason.IMPORT_FOREIGN, path)
