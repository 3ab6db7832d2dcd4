"""One entry of Pika Backup's backup.json."""

import os
import re
from dataclasses import replace
from datetime import time

from app.desktop.folders import Folders
from app.domain.borg_rules import BorgRule
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, Tool
from app.domain.location import Address, DriveFolder
from app.domain.paths import to_path, to_text
from app.domain.plan import Preset
from app.domain.schedule import Frequency, Schedule
from app.importers.draft import Draft
from app.importers.fields import Fields, is_blank
from app.importers.retention import carry_retention
from app.importers.ssh_options import with_borg_options

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_KEEP = {"hourly": 48, "daily": 14, "weekly": 4, "monthly": 12, "yearly": 10}
_STYLES = {"Fnmatch": "fm", "RegularExpression": "re", "PathPrefix": "pp", "PathFullMatch": "pp"}
_MACHINE_DATA = ("gnome-boxes", "bottles", "libvirt", "containers", "docker")
_MACHINE_APPS = ("org.gnome.Boxes", "org.gnome.BoxesDevel", "com.usebottles.bottles")


def recognises(data: object) -> bool:
    return isinstance(data, list) and any(
        isinstance(entry, dict) and not {"repo", "archive_prefix", "include"}.isdisjoint(entry)
        for entry in data
    )


def read(entry: Fields, folders: Folders) -> ImportCandidate:
    draft = Draft(Tool.PIKA, entry.path, entry.text("title") or _name(entry.group("repo")))
    for item in entry.items("include"):
        if item is not None:  # An empty path is the home folder itself.
            draft.add_source(os.path.join(folders.home, entry.as_text("include", item)))
    _destination(draft, entry)
    for item in entry.items("exclude"):
        if isinstance(item, dict):
            _exclude_by_pattern(draft, Fields(item, entry.path), folders)
        elif not is_blank(item):
            _exclude_by_name(draft, entry.as_text("exclude", item), folders)
    schedule = entry.group("schedule")
    needs_mains = not schedule.group("settings").flag("run_on_battery")
    timing = _frequency(draft, schedule) if schedule.flag("enabled") else Schedule(Frequency.NEVER)
    draft.schedule = replace(timing, needs_mains=needs_mains, needs_unmetered=True)
    if (prune := entry.group("prune")).flag("enabled"):
        keep = prune.group("keep")
        carry_retention(draft, "1H", {name: keep.number(name, n) for name, n in _KEEP.items()})
    draft.set_compression("zstd")
    scripts = entry.group("user_scripts")
    draft.set_commands(scripts.text("PreBackup"), scripts.text("PostBackup"))
    return draft.finish()


def _name(repo: Fields) -> str:
    if repo.text("type") == "Remote":
        host = re.search(r"(?:[^@/]*@)?([^:/@]+)", repo.text("uri").split("://")[-1])
        return host[1] if host else ""
    return _label(repo) or os.path.basename(repo.text("path").rstrip("/"))


def _label(repo: Fields) -> str:
    return repo.text("mount_name") or repo.text("label")


def _destination(draft: Draft, entry: Fields) -> None:
    repo, repository_id = entry.group("repo"), entry.text("repo_id")
    # Real files contradict themselves here. Opening the repository settles it later.
    encrypted = entry.flag("encrypted", True) or entry.text("encryption_mode", "none") != "none"
    where: Address | None = None
    drive = None
    if repo.text("type") == "Remote":
        where = draft.locate(repo.text("uri")) if "uri" in repo else None
    elif "path" in repo or "mount_path" in repo:
        path = repo.text("path")
        where = draft.locate(os.path.join(repo.text("mount_path", "/"), path))
        # The inner volume is the file system; the outer one may be its encrypted container.
        uuid = repo.text("volume_uuid_identifier") or repo.text("volume_uuid")
        if uuid and isinstance(where, bytes) and not os.path.isabs(path):
            drive = DriveFolder(where, uuid, _label(repo), to_path(path))
    if where:
        where = with_borg_options(draft, where, repo.group("settings").texts("command_line_args"))
        item = (("repo-id", repository_id),) if repository_id else ()
        draft.add_destination(
            drive or where, DestinationHint(repository_id, encrypted, keyring=item)
        )


def _exclude_by_pattern(draft: Draft, exclusion: Fields, folders: Folders) -> None:
    for kind in exclusion.unread():
        style = _STYLES.get(kind)
        if not style:
            draft.note(Caveat.EXCLUSION, kind)
            continue
        if not (text := _text(exclusion, kind)):
            continue
        body = os.path.join(folders.home, text) if style == "pp" else text
        draft.rules.append(BorgRule("!", style, body, text))


def _text(exclusion: Fields, kind: str) -> str:
    """Before version 0.8, a pattern was a list of bytes."""
    if not isinstance(exclusion.raw(kind), dict):
        return exclusion.text(kind)
    try:
        raw = bytes(map(int, exclusion.group(kind).texts("Unix")))
    except ValueError:
        raise exclusion.wrong(kind, "a list of bytes") from None
    return exclusion.as_text(kind, to_text(raw))


def _exclude_by_name(draft: Draft, name: str, folders: Folders) -> None:
    """Spells out Pika's presets, since ours of the same names would exclude more."""
    paths = []
    if name == "Caches":
        draft.presets.append(Preset.CACHEDIR_TAG)
        draft.patterns.append("~/.var/app/*/cache/*")
        if folders.cache_home == folders.home / ".cache":
            draft.presets.append(Preset.CACHES)
        else:
            paths = [folders.cache_home]
    elif name == "Trash":
        paths = [folders.data_home / "Trash"]
    elif name == "FlatpakApps":
        flatpak = re.escape(str(folders.data_home / "flatpak")[1:])
        draft.rules.append(BorgRule("!", "re", f"^{flatpak}/(?!overrides)", name))
    elif name == "VmsContainers":
        paths = [folders.data_home / each for each in _MACHINE_DATA]
        paths += [folders.home / ".var/app" / each for each in _MACHINE_APPS]
        paths.append(folders.config_home / "libvirt")
    else:
        draft.note(Caveat.PRESET, name)
    draft.rules += [BorgRule("!", "pp", str(path), name) for path in paths]


def _frequency(draft: Draft, schedule: Fields) -> Schedule:
    if schedule.raw("frequency") == "Hourly":
        return Schedule(Frequency.HOURS)
    if isinstance(schedule.raw("frequency"), dict):
        frequency = schedule.group("frequency")
        clock = re.match(r"(\d\d?):(\d\d)", frequency.group("Daily").text("preferred_time"))
        weekday = frequency.group("Weekly").text("preferred_weekday")[:3]
        day = frequency.group("Monthly").number("preferred_day")
        if clock and int(clock[1]) < 24 and int(clock[2]) < 60:
            return Schedule(Frequency.DAILY, at=time(int(clock[1]), int(clock[2])))
        if weekday in _WEEKDAYS:
            return Schedule(Frequency.WEEKLY, weekday=_WEEKDAYS.index(weekday))
        if 1 <= day <= 31:
            return Schedule(Frequency.MONTHLY, day_of_month=day)
    draft.note(Caveat.NO_SCHEDULE)
    return Schedule(Frequency.DAILY)
