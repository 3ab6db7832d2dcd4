"""Settings files in the shapes that Vorta, Pika Backup and borgmatic write."""

import json
import sqlite3
from pathlib import Path

_VORTA_TABLES = {"SourceFileModel": "sourcedirmodel", "ExclusionModel": "exclusionmodel"}


def vorta_profile(source, url, **changes):
    return {
        "id": 1,
        "name": "Café",
        "repo": {"url": str(url), "encryption": "repokey-blake2", "extra_borg_arguments": ""},
        "ssh_key": None,
        "compression": "zstd,8",
        "exclude_patterns": "# large\nsh:**/Téléchargements/*.part\n",
        "exclude_if_present": "[x] .nobackup\n[] CACHEDIR.TAG",
        "schedule_mode": "interval",
        "schedule_interval_count": 2,
        "schedule_interval_unit": "days",
        "schedule_interval_hours": 3,
        "prune_on": True,
        "prune_hour": 0,
        "prune_day": 10,
        "prune_week": 3,
        "prune_month": 5,
        "prune_year": 4,
        "prune_keep_within": "2d",
        "pre_backup_cmd": "",
        "post_backup_cmd": None,
        "SourceFileModel": [{"dir": str(source)}],
        "ExclusionModel": [
            {"name": "*.iso", "enabled": True, "source": "custom"},
            {"name": "*.txt", "enabled": False, "source": "custom"},
        ],
    } | changes


def open_vorta_database(path, *profiles):
    """Until it is closed, the rows lie only in the write-ahead log, as while Vorta runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")

    def insert(table, row):
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
        database.execute(
            f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", [*row.values()]
        )

    for number, profile in enumerate(map(dict, profiles), 1):
        insert("repomodel", profile.pop("repo") | {"id": number})
        for key, table in _VORTA_TABLES.items():
            for row in profile.pop(key):
                insert(table, row | {"profile_id": number})
        insert("backupprofilemodel", profile | {"id": number, "repo_id": number})
    return database


def pika_backup(source, folder, repository_id="", **changes):
    folder = Path(folder)
    return {
        "config_version": 2,
        "id": "0c0ffee0-0000-4000-8000-000000000000",
        "title": "Données",
        "archive_prefix": "abc123-",
        "repo_id": repository_id,
        "encrypted": True,
        "encryption_mode": "repokey",
        "repo": {"type": "Local", "path": folder.name, "mount_path": str(folder.parent)},
        "include": [str(source)],
        "exclude": ["Trash", {"PathPrefix": "Vidéos"}, {"Fnmatch": "*.iso"}],
        "schedule": {
            "enabled": True,
            "settings": {"run_on_battery": False},
            "frequency": {"Daily": {"preferred_time": "17:30:00"}},
        },
        "prune": {
            "enabled": True,
            "keep": {"hourly": 6, "daily": 7, "weekly": 4, "monthly": 3, "yearly": 1},
        },
    } | changes


def borgmatic_config(source, repository, more=""):
    return (
        f"source_directories:\n  - {source}\n"
        f"repositories:\n  - path: {repository}\n    label: main\n"
        f"exclude_patterns:\n  - '*.iso'\n  - '*/Vidéos'\n"
        f"keep_daily: 7\n{more}"
    )


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2, ensure_ascii=False)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return bytes(path)
