"""Our own export: plans with every field, and no password."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cattrs

from app.domain import codec
from app.domain.addresses import check_location
from app.domain.destination import is_repository_id
from app.domain.errors import HaypileError, Reason
from app.domain.importing import ImportCandidate, Tool
from app.domain.paths import to_text
from app.domain.plan import Plan, Role
from app.domain.settings import check_settings
from app.importers.fields import IN_NO_FILE_NAME
from app.importers.files import damaged, limited

VERSION = 3
_KEY = "haypile-export"


def write(plans: Sequence[Plan]) -> str:
    """In ASCII, so that no terminal or editor can change a name's bytes."""
    return json.dumps({_KEY: VERSION, "plans": list(map(codec.encode, plans))}, indent=2)


def recognises(data: object) -> bool:
    return isinstance(data, dict) and _KEY in data


def read(data: object, path: bytes) -> list[ImportCandidate]:
    assert isinstance(data, dict)
    version, entries = data[_KEY], data.get("plans")
    if isinstance(version, int) and version > VERSION:
        raise HaypileError(Reason.IMPORT_TOO_NEW, path)
    if version not in (1, 2, VERSION) or not isinstance(entries, list):
        raise damaged(path, "no version, or no list of plans")
    plans = [_plan(entry, path) for entry in limited(entries, path)]
    if len({plan.id for plan in plans}) < len(plans):
        raise damaged(path, "two plans have the same id")
    return [ImportCandidate(Tool.HAYPILE, path, plan) for plan in plans]


def _plan(entry: object, path: bytes) -> Plan:
    try:
        plan = codec.decode(entry, Plan)
    except (*codec.DECODING_ERRORS, OverflowError, RecursionError) as error:
        raise damaged(path, cattrs.transform_error(error, "plan")[0]) from None
    # Decoding coerces values, such as "no" to True, and ignores unknown fields. Catch both.
    if field := next(_misread(entry, codec.encode(plan), "plan"), None) or _unsound(plan):
        raise damaged(path, f"{field} is not valid")
    try:
        destinations = tuple(
            replace(d, location=check_location(d.location)) for d in plan.destinations
        )
        return replace(plan, settings=check_settings(plan.settings), destinations=destinations)
    except HaypileError as error:
        problem = error.problem
        raise HaypileError(error.reason, problem.path, problem.subject, to_text(path)) from None


def _misread(given: object, understood: object, name: str) -> Iterator[str]:
    if isinstance(given, dict) and isinstance(understood, dict):
        for key, value in given.items():
            yield from _misread(value, understood[key], key) if key in understood else [key]
    elif isinstance(given, list) and isinstance(understood, list | tuple):
        for one, other in zip(given, understood, strict=True):
            yield from _misread(one, other, name)
    elif isinstance(given, str) and isinstance(understood, str):
        is_dropped = given.strip() and not understood  # Not `!=`: a time has many spellings.
        yield from [name] if is_dropped or IN_NO_FILE_NAME.search(given) else []
    elif given != understood:
        yield name


def _unsound(plan: Plan) -> str | None:
    """Names the first invalid field. Ids become file names, so they are checked before use."""
    ids = [destination.repository_id for destination in plan.destinations]
    selection = plan.settings.selection
    folders = [each.address for each in plan.destinations if not each.location.is_remote]
    paths = (*selection.sources, *selection.excluded_paths, *plan.source_mounts, *folders)
    times = (plan.created, plan.paused_until, *(each.added for each in plan.destinations))
    has_work = selection.sources or plan.settings.commands.outputs or plan.role is not Role.ACTIVE
    checks = {
        "id": re.fullmatch("[0-9a-f]{12}", plan.id),
        "destinations": ids and len(set(ids)) == len(ids),
        "repository_id": all(
            d.is_unopened or is_repository_id(d.repository_id) for d in plan.destinations
        ),
        "sources": has_work,
        "a path": all(path.startswith(b"/") for path in paths),
        "max_file_size": selection.max_file_size is None or 0 < selection.max_file_size < 2**63,
        "a time": all(when.tzinfo and 1970 <= when.year < 9000 for when in times if when)
        and not plan.settings.schedule.at.tzinfo,
    }
    return next((name for name, sound in checks.items() if not sound), None)
