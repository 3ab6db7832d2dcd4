"""A Vorta profile, in the shape of its export."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import time

from app.domain.borg_rules import BorgRule
from app.domain.due import MAX_HOURS
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, Tool
from app.domain.location import Server
from app.domain.paths import to_path
from app.domain.schedule import Frequency, Schedule
from app.importers.draft import Draft
from app.importers.fields import Fields
from app.importers.retention import carry_retention
from app.importers.shell_lines import on_its_own
from app.importers.ssh_options import with_borg_options
from app.importers.vorta_presets import installed_presets

_MINUTES_IN = {"minutes": 1, "hours": 60, "days": 24 * 60, "weeks": 7 * 24 * 60}
_LAST_SCHEMA_WITHOUT_TICKS = 20
_BORGS_STATUS = (
    "case $HAYPILE_OUTCOME in succeeded) ;; incomplete) returncode=1;; *) returncode=2;; esac"
)
_KEEP = {
    "hourly": ("prune_hour", 2),
    "daily": ("prune_day", 7),
    "weekly": ("prune_week", 4),
    "monthly": ("prune_month", 6),
    "yearly": ("prune_year", 2),
}
"""For each of Borg's periods: Vorta's field, and its default."""


def recognises(data: object) -> bool:
    return isinstance(data, dict) and not {"SourceFileModel", "SchemaVersion"}.isdisjoint(data)


def read(profile: Fields) -> ImportCandidate:
    draft = Draft(Tool.VORTA, profile.path, profile.text("name"))
    for source in profile.groups("SourceFileModel"):
        if "dir" in source:
            draft.add_source(source.text("dir"))
    _destination(draft, profile)
    for line in _exclusions(draft, profile):
        if (line := line.strip()) and not line.startswith("#"):
            draft.rules.append(BorgRule.parse("!", os.path.expanduser(line), "fm", line))
    for name in _markers(profile):
        draft.add_marker(name)
    metered = profile.flag("dont_run_on_metered_networks", True)
    draft.schedule = replace(_schedule(draft, profile), needs_unmetered=metered)
    if profile.flag("prune_on"):
        counts = {period: profile.number(*field) for period, field in _KEEP.items()}
        carry_retention(draft, profile.text("prune_keep_within"), counts)
    draft.set_compression(profile.text("compression"))
    draft.set_commands(_command(profile, "pre"), _command(profile, "post"))
    for network in profile.groups("WifiSettingModel"):
        if not network.flag("allowed", True):
            draft.note(Caveat.OPTION, f"Wi-Fi: {network.text('ssid')}")
    return draft.finish()


def _destination(draft: Draft, profile: Fields) -> None:
    repo = profile.group("repo")
    url = repo.text("url")
    if not url or not (where := draft.locate(url)):
        return
    if isinstance(where, Server) and (key := profile.text("ssh_key")):
        key = os.path.join(os.path.expanduser("~/.ssh"), key)
        where = replace(where, key_file=to_path(key))
    where = with_borg_options(draft, where, repo.text("extra_borg_arguments"))
    for word in repo.text("create_backup_cmd").split():
        if word in ("-x", "--one-file-system"):
            draft.one_file_system = True
        elif word == "--exclude-caches":
            draft.add_marker("CACHEDIR.TAG")
        else:  # Others can add files, or bring back excluded ones. A value may be secret.
            name = word.partition("=")[0] if word.startswith("--") else "…"
            draft.note_uncovered(f"borg create {name}")
    item = (("service", "vorta-repo"), ("repo_url", url))
    encrypted = repo.text("encryption") != "none"
    draft.add_destination(
        where, DestinationHint("", encrypted, profile.text("password") or None, keyring=item)
    )


def _command(profile: Fields, when: str) -> str:
    """With Vorta's variables, since a script that the command calls may read them too."""
    if not (command := profile.text(f"{when}_backup_cmd").strip()):
        return ""
    plain = unicodedata.normalize("NFKD", profile.text("name")).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"\w+", re.sub(r"[^\w\s-]", "", plain.lower())))
    names = f'repo_url="$HAYPILE_DESTINATION" profile_name="$HAYPILE_PLAN" profile_slug={slug}'
    lines = [f"export {names} returncode=0"]
    if when == "post":
        lines.append(_BORGS_STATUS)
    return "\n".join([*lines, on_its_own(command)])


def _markers(profile: Fields) -> list[str]:
    """Up to 0.9.0, Vorta used every line. Now it uses the ticked ones, and keeps older lines."""
    lines = [line.strip() for line in profile.text("exclude_if_present").split("\n")]
    version = profile.group("SchemaVersion").number("version")
    is_old = version <= _LAST_SCHEMA_WITHOUT_TICKS and "ExclusionModel" not in profile
    active = (line for line in lines if line.startswith("[x]") or (is_old and line[:1] != "["))
    return [name for line in active if (name := line.removeprefix("[x]").strip())]


def _exclusions(draft: Draft, profile: Fields) -> Iterator[str]:
    rows = [row for row in profile.groups("ExclusionModel") if row.flag("enabled", True)]
    slugs = [row.text("name") for row in rows if row.text("source") == "preset"]
    yield from (row.text("name") for row in rows if row.text("source") != "preset")
    yield from profile.text("exclude_patterns").split("\n")
    presets = installed_presets() if slugs else {}
    for slug in dict.fromkeys(filter(None, slugs)):
        if slug in presets:
            yield from presets[slug]
        else:
            draft.note(Caveat.PRESET, slug)


def _schedule(draft: Draft, profile: Fields) -> Schedule:
    mode = profile.text("schedule_mode", "off")
    count = profile.number("schedule_interval_count", profile.number("schedule_interval_hours", 3))
    unit = profile.text("schedule_interval_unit", "hours")
    hour = profile.number("schedule_fixed_hour", 3)
    minute = profile.number("schedule_fixed_minute", 42)
    if mode == "off":
        return Schedule(Frequency.NEVER)
    if mode == "fixed" and hour in range(24) and minute in range(60):
        return Schedule(Frequency.DAILY, at=time(hour, minute))
    if mode == "interval" and unit in _MINUTES_IN:
        minutes = count * _MINUTES_IN[unit]
        hours = min(max(minutes // 60, 1), MAX_HOURS)
        if hours * 60 != minutes:
            draft.note(Caveat.SCHEDULE, f"{count} {unit}")
        return Schedule(Frequency.HOURS, hours)
    draft.note(Caveat.NO_SCHEDULE)
    return Schedule(Frequency.DAILY)
