"""An export brings back every field, and is as untrusted as any other file."""

import json
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import UTC, datetime, time

import pytest

from app.domain.archive import Comment
from app.domain.borg_rules import BorgRoot
from app.domain.commands import Commands, Output
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.importing import Caveat
from app.domain.location import DriveFolder, Server
from app.domain.plan import Plan, Preset, Role, Selection, Settings
from app.domain.schedule import Frequency, Retention, Schedule
from tests.support.settings_files import save
from ui.text.problems import describe

WHEN = datetime(2025, 3, 1, 8, 30, 15, 123456, UTC)
SERVER = Server("nas.invalid", "/./bórg", "me", 2222, b"/keys/\xff", "/opt/borg-1.4", 50_000, True)
EVERYTHING = Plan(
    "0123456789ab",
    WHEN,
    Settings(
        "Café <b>",
        Selection(
            (b"/data/\xff\n", b"/home/*"),
            (b"/data/[x]",),
            ("*.é",),
            (Preset.GAMES,),
            1000,
            True,
            wildcards=(b"/home/*",),
            borg_rules=("+ sh:home/*/é", "- re:^home"),
            borg_roots=(BorgRoot(b"/home/*", b"home"),),
        ),
        Schedule(Frequency.WEEKLY, 5, time(3, 15), 4, 28, True, True),
        Retention(False, 1, 2, 3, 4, 5, 6),
        compression="zstd,7",
        threads=3,
        gentle=True,
        stock_borg=True,
        commands=Commands("one\ntwo", "after", "failed", (Output("shop.sql", "dump"),), 60),
        checks=False,
        parity=7,
        uncovered=("zfs",),
        heartbeat=True,
        frees_room=True,
    ),
    (
        Destination(
            "a" * 64,
            DriveFolder(b"/media/\xfe/borg", "1234-ABCD", "Clé", b"borg"),
            True,
            PasswordStorage.FILE,
            eject_after_backup=True,
            added=WHEN,
            nickname="Grenier é",
            schedule=Schedule(Frequency.MONTHLY, 2, time(4, 30), 1, 15),
        ),
        Destination("b" * 64, SERVER, False, PasswordStorage.NOWHERE),
    ),
    role=Role.RECOVERED,
    paused_until=WHEN,
    pinned=("0123456789ab-2025-01-01T00:00:00.000000Z",),
    source_mounts=(b"/data",),
)


def fields_of(value):
    """Each field at any depth, and whether it differs from its default."""
    for item in value if isinstance(value, tuple) else ():
        yield from fields_of(item)
    for field in fields(value) if is_dataclass(value) else ():
        default = field.default if field.default_factory is MISSING else field.default_factory()
        given = getattr(value, field.name)
        yield f"{type(value).__name__}.{field.name}", given != default
        yield from fields_of(given)


def test_the_sample_sets_every_field():
    """A new field needs a value above, so that the next test shows that it survives."""
    found = list(fields_of(EVERYTHING))
    assert {name for name, _ in found} - {name for name, is_set in found if is_set} == set()


def test_every_field_survives_export_and_import(service, tmp_path):
    text = service.imports.export([EVERYTHING])
    path = save(tmp_path / "plans.json", "\ufeff" + text.replace("\n", "\r\n"))
    service.imports.take(service.imports.read(path))
    assert service.plans.all() == [EVERYTHING]
    assert service.imports.export(service.plans.all()) == text
    assert len(service.approvals.unapproved(EVERYTHING)) == 4
    assert not service.imports.read(path)[0].importable


def test_a_strange_program_for_the_server_needs_approval(service, tmp_path):
    strange = replace(EVERYTHING.destinations[1], location=replace(SERVER, remote_borg="reboot"))
    text = service.imports.export([replace(EVERYTHING, destinations=(strange,))])
    candidates = service.imports.read(save(tmp_path / "plans.json", text))
    assert candidates[0].to_approve == ((Caveat.REMOTE_PROGRAM, "reboot"),)
    for approved, program in (((), None), (["reboot"], "reboot")):
        service.imports.take(candidates, approved=approved)
        assert service.plans.get(EVERYTHING.id).destinations[0].location.remote_borg == program
        service.plans.remove(EVERYTHING.id)


CAUSES = {
    "destinations 1 server host": Reason.ADDRESS_INVALID,
    "settings name": Reason.NAME_INVALID,
    "settings retention daily": Reason.RETENTION_INVALID,
    "settings schedule hours": Reason.SCHEDULE_INVALID,
    "settings selection borg_rules": Reason.PATTERN_MALFORMED,
}


@pytest.mark.parametrize(
    ("way", "value"),
    [
        ("id", "../../escape"),
        ("created", "2025-03-01T08:30:15"),
        ("destinations", []),
        ("destinations 0 repository_id", "../passwords/x"),
        ("destinations 0 folder", "relative"),
        ("destinations 0 encrypted", "no"),
        ("destinations 1 server host", "-oProxyCommand=x"),
        ("settings name", "\n"),
        ("settings unknown", 1),
        ("settings retention daily", -1),
        ("settings schedule hours", 10**30),
        ("settings selection sources", "/data"),
        ("settings selection patterns", ["\ud800"]),
        ("settings selection borg_rules", ["R /etc"]),
        ("settings selection max_file_size", -1),
    ],
)
def test_one_bad_value_refuses_the_whole_file(service, read, way, value):
    data = json.loads(service.imports.export([replace(EVERYTHING, id="f" * 12), EVERYTHING]))
    *steps, last = (int(step) if step.isdigit() else step for step in way.split())
    part = data["plans"][1]
    for step in steps:
        part = part[step]
    part[last] = value
    with pytest.raises(HaypileError) as raised:
        read(json.dumps(data))
    problem = raised.value.problem
    assert problem.reason is CAUSES.get(way, Reason.IMPORT_DAMAGED)
    assert "config.yaml" in describe(problem) + problem.detail
    assert "fix." not in problem.detail


def test_an_export_of_version_1_is_read_whole(service, read):
    old = replace(EVERYTHING.settings, selection=Selection((b"/data/*",), presets=()), uncovered=())
    data = json.loads(service.imports.export([replace(EVERYTHING, settings=old)]))
    settings = data["plans"][0]["settings"]
    del settings["uncovered"]
    for key in ("wildcards", "borg_rules", "borg_roots"):
        del settings["selection"][key]
    assert read(json.dumps(data | {"haypile-export": 1}))[0].plan.settings == old


def test_a_rule_that_was_stored_without_years_keeps_none(service, read):
    old = replace(EVERYTHING.settings, retention=Retention())
    export = json.loads(service.imports.export([replace(EVERYTHING, settings=old)]))
    comment = json.loads(Comment(old, (), True).to_text())
    for stored in (export["plans"][0], comment):
        del stored["settings"]["retention"]["yearly"]
    assert read(json.dumps(export | {"haypile-export": 2}))[0].plan.settings == old
    assert Comment.from_text(json.dumps(comment)).settings == old
    assert (old.retention.yearly, Settings("New").retention.yearly) == (0, 10)


def test_a_comment_is_of_version_1_only_if_that_can_hold_the_plan():
    plain = Settings("p", Selection((b"/a/*",), presets=()), retention=Retention())
    newer = [
        replace(plain, retention=Retention(yearly=1)),
        Settings("p", Selection((b"/a",))),
        replace(plain, uncovered=("zfs",)),
        replace(plain, selection=replace(plain.selection, wildcards=(b"/a/*",))),
        replace(plain, selection=replace(plain.selection, borg_rules=("+ sh:a",))),
    ]
    for settings in (plain, *newer):
        text = Comment(settings, (), True).to_text()
        assert json.loads(text)["haypile"] == (1 if settings is plain else 2)
        assert Comment.from_text(text).settings == settings
