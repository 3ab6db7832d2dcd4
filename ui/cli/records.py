"""The objects that --json prints. Their keys and values are never translated."""

import os
import stat
from dataclasses import asdict
from datetime import datetime

from app.domain.backup import Backup, Change, Entry
from app.domain.destination import Destination
from app.domain.errors import Problem
from app.domain.location import Cloud
from app.domain.mass_change import MassChange
from app.domain.run import FileNote, RunDetails
from ui.text.problems import describe

Record = dict[str, object]

_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def time(moment: datetime | None) -> str | None:
    return moment.astimezone().isoformat() if moment else None


def problem(failure: Problem | None) -> Record | None:
    if failure is None:
        return None
    words = {"reason": failure.reason, "message": describe(failure), "detail": failure.detail}
    return {**words, "needed": failure.needed} if failure.needed else dict(words)


def destination(known: Destination, downloaded: int | None) -> Record:
    """What `status` and the settings share. `downloaded` is by this month's checks, if known."""
    own = known.schedule
    record: Record = {
        "path": os.fsdecode(known.address),
        "name": known.nickname or None,
        "schedule": own
        and {
            "frequency": own.frequency,
            "hours": own.hours,
            "at": f"{own.at:%H:%M}",
            "weekday": own.weekday,
            "day_of_month": own.day_of_month,
        },
    }
    if isinstance(cloud := known.location, Cloud):
        shown = ("kind", "host", "port", "path", "user", "region", "upload_limit", "check_budget")
        record["cloud"] = {name: getattr(cloud, name) for name in shown} | {
            "key_file": cloud.key_file and os.fsdecode(cloud.key_file),
            "downloaded_this_month": downloaded,
        }
    return record


def backup(stored: Backup) -> Record:
    return {
        "name": stored.name,
        "time": time(stored.time),
        "files": stored.files,
        "size": stored.size,
        "added": stored.added,
        "complete": stored.complete,
    }


def entry(found: Entry) -> Record:
    return {
        "path": os.fsdecode(found.path),
        "type": _TYPES.get(stat.S_IFMT(found.mode), "special"),
        "size": found.size,
        "mode": stat.S_IMODE(found.mode),
        "mtime_ns": found.mtime_ns if found.has_date else None,
        "backup": found.backup.name,
        "time": time(found.backup.time),
        "presence": found.presence,
        "deleted": time(found.deleted),
        "moved_to": found.moved_to and os.fsdecode(found.moved_to),
    }


def change(changed: Change) -> Record:
    return {
        "path": os.fsdecode(changed.path),
        "change": changed.kind,
        "old_size": changed.old_size,
        "new_size": changed.new_size,
        "moved_to": changed.moved_to and os.fsdecode(changed.moved_to),
    }


def note(noted: FileNote) -> Record:
    return {"path": os.fsdecode(noted.path), "kind": noted.kind, "detail": noted.detail}


def run(details: RunDetails, plan_name: str, destination: bytes) -> Record:
    ended = details.run
    return {
        "name": plan_name,
        "destination": os.fsdecode(destination),
        "kind": ended.kind,
        "outcome": ended.outcome,
        "backup": ended.backup_name,
        "started": time(ended.started),
        "finished": time(ended.finished),
        "files": ended.totals.files,
        "size": ended.totals.size,
        "files_read": ended.totals.files_read,
        "unchanged": ended.totals.unchanged,
        "replaced": ended.totals.trashed,
        "removed": ended.totals.removed,
        "added": ended.totals.added,
        "backups_removed": ended.totals.backups_removed,
        "reaches_back_to": time(ended.totals.reach),
        "timing": ended.totals.timing and asdict(ended.totals.timing),
        "problem": problem(ended.problem),
        "notes": [note(each) for each in details.notes],
    }


def mass_change(change: MassChange | None) -> Record | None:
    if change is None:
        return None
    return {
        "deleted": change.losses.deleted,
        "scrambled": change.losses.scrambled,
        "before": change.good,
        "after": change.changed,
    }
