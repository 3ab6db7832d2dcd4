"""Another computer, with another home folder, connects to a plan's destination."""

import contextlib
import json
import os
import subprocess
from dataclasses import replace

import pytest

from app.domain.archive import archive_name
from app.domain.destination import PasswordStorage
from app.jobs.running_job import RunningJob
from app.jobs.tasks import IndexArchives
from tests.support import PASSWORD, stock
from tests.support.trees import snapshot


@pytest.fixture
def move_to(monkeypatch):
    def move(home):
        home.mkdir(exist_ok=True)
        monkeypatch.setenv("HOME", str(home))
        return home

    return move


def names(haypile):
    return {each["name"] for each in haypile("list", "docs", "--json").json}


def test_two_computers_run_one_plan_and_prune_only_their_own(
    haypile, home, drive, tmp_path, move_to
):
    (home / "work" / "deep").mkdir(parents=True)
    (home / "work" / "deep").chmod(0o750)
    (home / "work" / "deep" / "notes").write_text("notes")
    (home / "work" / "left out").write_text("large")
    rules = ("--keep-last", "1", "--exclude", f"{home}/work/left out")
    haypile("add", "docs", "--source", home / "work", "--to", drive, *rules)
    haypile("backup")
    (home / "work" / "left out").unlink()
    old = names(haypile)

    new = move_to(tmp_path / "another user")
    told = haypile("connect", drive).err
    assert f"goes to your home folder, {new}" in told
    assert "neither removes" in told
    assert haypile("run-due").out == ""
    for refused in (["backup", "docs"], ["prune", "docs"]):
        haypile(*refused, code=2)
    haypile("restore", "docs", new / "work" / "deep" / "notes", "--in-place")
    assert snapshot(new / "work") == snapshot(home / "work")

    (new / "work" / "left out").write_text("large")
    haypile("set", "docs", "--activate")
    haypile("backup")
    haypile("backup")
    assert haypile("ls", "docs", new / "work", "--json").paths == [bytes(new / "work" / "deep")]
    (ours,) = names(haypile) - old
    assert old < names(haypile)
    move_to(home)
    haypile("backup")
    assert len(names(haypile)) == 2
    assert names(haypile) & (old | {ours}) == {ours}


def test_all_plans_at_a_destination_are_indexed_at_once(
    haypile, files, drive, tmp_path, move_to, monkeypatch
):
    for name in ("a", "b", "c"):
        haypile("add", name, "--source", files, "--to", drive)
        haypile("backup", name)
    haypile("backup", "b")
    move_to(tmp_path / "another user")
    tasks, run = [], RunningJob.run
    monkeypatch.setattr(RunningJob, "run", lambda *a: (tasks.append(type(a[1])), run(*a))[1])
    found = haypile("connect", drive, "--json").json
    assert {each["name"]: each["backups"] for each in found} == {"a": 1, "b": 2, "c": 1}
    assert tasks == [IndexArchives]


def test_what_a_repository_says_is_not_trusted(service, plan, back_up, source, tmp_path, haypile):
    folder, ran = plan.destinations[0].address, tmp_path / "ran"
    name = back_up(plan).run.backup_name
    (info,) = json.loads(stock.borg(folder, "info", "--json", f"::{name}"))["archives"]
    comment = json.loads(info["comment"])
    comment["settings"]["commands"]["before"] = f"touch {ran}"
    (known,) = comment["origin"]["destinations"]
    comment["origin"]["destinations"] = [
        known | {"repository_id": "../../escaped"},
        known | {"repository_id": "1" * 64, "server": {"host": "-V", "path": "/x"}},
        known | {"repository_id": "2" * 64, "folder": "/a/../b"},
        known | {"repository_id": "3" * 64, "folder": str(tmp_path / "other"), "encrypted": False},
    ]
    text = json.dumps(comment).replace("{", "{{").replace("}", "}}")
    forged = archive_name(plan.id, service.now())
    stock.borg(folder, "create", "--comment", text, f"::{forged}", source)
    service.plans.remove(plan.id)

    told = haypile("connect", folder).err

    assert told.count("It also backed up to") == 1
    assert "other · not encrypted" in told
    haypile("set", "Home", "--activate")
    assert [each.address for each in service.plans.get(plan.id).destinations] == [folder]
    assert "approve" in haypile("backup", code=2).err
    assert not ran.exists()

    elsewhere = os.fsencode(tmp_path / "elsewhere")
    service.destinations.add(plan.id, elsewhere, PASSWORD, PasswordStorage.NOWHERE)
    service.destinations.remove(plan.id, plan.destinations[0].repository_id)
    assert "runs already" in haypile("connect", folder, code=2).err
    assert [each.address for each in service.plans.get(plan.id).destinations] == [elsewhere]


def test_settings_are_changed_while_a_scheduled_run_writes(service, plan, start, finish):
    running, edits = start("run-due"), 0
    while running.poll() is None:
        edits += 1
        service.plans.edit(plan.id, lambda settings, n=edits: replace(settings, name=f"Plan {n}"))
        with contextlib.suppress(subprocess.TimeoutExpired):
            running.wait(0.01)
    finish(running)
    status = service.status.of(plan.id)
    assert status.plan.name == f"Plan {edits}"
    assert status.last_backup.scheduled
