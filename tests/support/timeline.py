"""Plans, runs and backups as plain values, for testing the pure rules."""

from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from app.domain.backup import Backup, Root
from app.domain.destination import Destination
from app.domain.errors import Problem
from app.domain.location import Folder
from app.domain.plan import Plan, Settings
from app.domain.run import Outcome, Run, RunKind
from app.domain.schedule import Schedule

BERLIN = ZoneInfo("Europe/Berlin")
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
DISK = Destination("a" * 64, Folder(b"/backups/Disk"), encrypted=True)
SPARE = Destination("b" * 64, Folder(b"/backups/Spare"), encrypted=True)

_ids = count(1)


def berlin(text):
    """The instant at which Berlin's clocks show this."""
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


def make_plan(schedule=None, created=None, **fields):
    settings = Settings("Home", schedule=schedule or Schedule())
    return Plan("0" * 16, created or berlin("2025-01-01 00:00"), settings, (DISK,), **fields)


def make_run(started, outcome=Outcome.SUCCEEDED, reason=None, scheduled=True, **fields):
    fields.setdefault("finished", started)
    return Run(
        id=next(_ids),
        plan_id="0" * 16,
        repository_id=DISK.repository_id,
        kind=RunKind.BACKUP,
        started=started,
        outcome=outcome,
        scheduled=scheduled,
        problem=Problem(reason) if reason else None,
        **fields,
    )


def make_backup(time, complete=True, gaps=()):
    name = f"{time.isoformat()}-{next(_ids)}"
    return Backup(name, name, time, 1, 1, 1, (Root(b"/home", b"/home"),), tuple(gaps), complete)
