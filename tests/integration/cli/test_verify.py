import os
from datetime import timedelta

import pytest

from app.domain import checks
from app.jobs.running_job import RunningJob
from app.jobs.tasks import Check
from tests.support import segments


@pytest.mark.quick
def test_verify_passes_then_names_the_damage(haypile, docs, files, drive, monkeypatch):
    odd = files / os.fsdecode(b"bad \xff\nname")
    odd.write_bytes(os.urandom(50_000))
    haypile("backup", "docs")
    assert "Not checked yet" in haypile("status").out
    monkeypatch.setattr(checks, "SOON", timedelta(0))
    (run,) = haypile("run-due", "--json").json
    assert (run["kind"], run["outcome"], run["files"]) == ("check", "succeeded", 4)
    assert "Test restore passed" in haypile("status").out

    segments.damage_largest_chunk(drive)
    (found,) = haypile("verify", "docs", "--full", "--json", code=1).json
    (backup,) = haypile("list", "docs", "--json").json
    assert found["damage"]["files"] == [
        {"path": str(odd), "harm": "damaged", "backups": [backup["name"]]}
    ]
    assert (found["share_read"], found["files_restored"], found["files_compared"]) == (1, 3, 3)
    said = haypile("verify", "docs", code=1)
    assert "1 file is damaged, in 1 backup." in said.out
    assert "--repair" in said.err
    assert haypile("status", "--json", code=1).json[0]["cause"] == "attention.damaged"


def test_verify_says_why_it_cannot(haypile, docs, drive, monkeypatch):
    assert "--repair" in haypile("verify", "docs", "--yes", code=2).err
    assert "Check passed" in haypile("verify", "docs").out
    monkeypatch.setenv("BORG_PASSPHRASE", "wrong")
    (refused,) = haypile("verify", "docs", "--json", code=2).json
    assert (refused["problem"]["reason"], refused["damage"]) == ("act.password-wrong", None)
    drive.rename(drive.with_name("away"))
    (absent,) = haypile("verify", "docs", "--json", code=2).json
    assert absent["problem"]["reason"] == "wait.destination-absent"


def test_a_repair_that_gives_data_up_is_no_success(haypile, docs, files, drive):
    (files / "gone").write_bytes(os.urandom(50_000))
    haypile("backup")
    (files / "gone").unlink()
    segments.damage_largest_chunk(drive)
    (after,) = haypile("verify", "docs", "--full", "--repair", "--yes", "--json", code=1).json
    assert after["outcome"] == "incomplete"
    assert [each["harm"] for each in after["damage"]["files"]] == ["zeroed"]


@pytest.mark.parametrize(("options", "wanted"), [(["--full"], "FP"), ([], "PPFP")])
def test_a_repair_reads_all_data_once_and_checks_again_only_after_a_change(
    haypile, docs, files, drive, monkeypatch, options, wanted
):
    """F is a full check, and P a partial one."""
    (files / "gone").write_bytes(os.urandom(50_000))
    haypile("backup")
    (files / "gone").unlink()
    segments.damage_largest_chunk(drive)
    made, run = [], RunningJob.run

    def noting(job, task, *more, **named):
        if isinstance(task, Check):
            made.append("F" if task.start and task.seconds is None else "P")
        return run(job, task, *more, **named)

    monkeypatch.setattr(RunningJob, "run", noting)
    (after,) = haypile("verify", "docs", *options, "--repair", "--yes", "--json", code=1).json
    assert not after["damage"]["needs_repair"]
    assert "".join(made) == wanted
