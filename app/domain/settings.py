"""Validates a plan's settings, and new passwords."""

import posixpath
import re
from dataclasses import replace

from app.domain.borg_rules import check_borg_rule
from app.domain.commands import check_commands
from app.domain.due import check_schedule
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import check_pattern
from app.domain.plan import (
    MAX_EXCLUSIONS,
    MAX_NAME_LENGTH,
    MAX_PARITY,
    MAX_THREADS,
    Selection,
    Settings,
)
from app.domain.retention import check_retention
from app.domain.wildcards import has_wildcard

MAX_PASSWORD_LENGTH = 4096
ZSTD_LEVELS = range(1, 23)


def check_password(text: str) -> None:
    """For new passwords only. An existing one is never trimmed or judged."""
    if not text:
        raise HaypileError(Reason.PASSWORD_EMPTY)
    if len(text) > MAX_PASSWORD_LENGTH or re.search("[\0\r\n\ud800-\udfff]", text):
        raise HaypileError(Reason.PASSWORD_INVALID)


def check_compression(text: str) -> str:
    """Validates the setting, and returns it in the form that is stored."""
    spelled = "".join(text.lower().split())
    if spelled == "zstd":
        return "zstd,3"
    if spelled in ("auto", "none", "lz4", *(f"zstd,{level}" for level in ZSTD_LEVELS)):
        return spelled
    raise HaypileError(Reason.COMPRESSION_INVALID, subject=text)


def check_settings(settings: Settings) -> Settings:
    """Validates the settings, and returns them in the form that is stored."""
    name = settings.name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or re.search("[\0-\x1f\x7f\ud800-\udfff]", name):
        raise HaypileError(Reason.NAME_INVALID, subject=name[:MAX_NAME_LENGTH])
    if settings.threads is not None and not 1 <= settings.threads <= MAX_THREADS:
        raise HaypileError(Reason.THREADS_INVALID, subject=str(settings.threads))
    if not 0 <= settings.parity <= MAX_PARITY:
        raise HaypileError(Reason.PARITY_INVALID, subject=str(settings.parity))
    check_schedule(settings.schedule)
    check_retention(settings.retention)
    return replace(
        settings,
        name=name,
        selection=_check_selection(settings.selection),
        compression=check_compression(settings.compression),
        commands=check_commands(settings.commands),
    )


def _check_selection(selection: Selection) -> Selection:
    if selection.exclusion_count > MAX_EXCLUSIONS:
        raise HaypileError(Reason.TOO_MANY_EXCLUSIONS)
    sources = dict.fromkeys(map(normalised, selection.sources))
    # What belongs to a source goes with it, so that the same path is plain when it is added again.
    wildcards = (each for each in selection.wildcards if each in sources and has_wildcard(each))
    borg_roots = tuple(root for root in selection.borg_roots if root.source in sources)
    borg_rules = tuple(map(check_borg_rule, selection.borg_rules)) if borg_roots else ()
    return replace(
        selection,
        sources=tuple(sources),
        wildcards=tuple(dict.fromkeys(wildcards)),
        borg_rules=borg_rules,
        borg_roots=borg_roots if borg_rules else (),
        excluded_paths=tuple(dict.fromkeys(map(normalised, selection.excluded_paths))),
        patterns=tuple(dict.fromkeys(map(check_pattern, selection.patterns))),
        presets=tuple(dict.fromkeys(selection.presets)),
    )


def normalised(path: bytes) -> bytes:
    return posixpath.normpath(b"/" + path.lstrip(b"/"))
