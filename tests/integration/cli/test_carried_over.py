"""A destination's name and schedule reach a new computer, and a login's secret no command."""

import json
import shutil

from tests.support.cloud_commands import VARIABLE, url_of
from tests.support.home import isolate
from tests.support.traces import holding

CHOICES = ("--destination-name=Attic", "--destination-every=week")


def assert_chosen(plan):
    destination = plan["destinations"][0]
    assert (destination["name"], destination["schedule"]["frequency"]) == ("Attic", "weekly")


def test_they_are_recovered_with_the_plan(haypile, docs, drive, monkeypatch, tmp_path_factory):
    haypile("set", "docs", *CHOICES)
    haypile("backup", "docs")
    isolate(monkeypatch, tmp_path_factory.mktemp("new"))
    assert_chosen(*haypile("connect", drive, "--json").json)
    haypile("set", "docs", "--activate", "--destination-name=Cellar")
    assert haypile("connect", drive, "--json").json[0]["destinations"][0]["name"] == "Cellar"
    shutil.rmtree(drive)
    assert "cannot find Cellar" in haypile("backup", "docs", code=2).err


def test_they_outlast_the_first_opening_of_an_imported_destination(haypile, docs, drive, tmp_path):
    export = json.loads(haypile("export").out)
    export["plans"][0]["destinations"][0]["repository_id"] = "unopened-" + "0" * 32
    (tmp_path / "export.json").write_text(json.dumps(export))
    haypile("remove", "docs")
    away = drive.rename(tmp_path / "away")
    haypile("import", tmp_path / "export.json", code=1)
    haypile("set", "docs", *CHOICES)
    away.rename(drive)
    haypile("backup", "docs")
    assert_chosen(*haypile("set", "docs", "--json").json)


def test_the_secret_reaches_no_command_and_no_log(
    haypile, program, webdav, files, home, tmp_path, monkeypatch
):
    monkeypatch.setenv(VARIABLE, webdav.secret)
    (seen := tmp_path / "seen").mkdir()
    hooks = ("--before", f"env | tee {seen}/before", "--after", f"env | tee {seen}/after")
    output = ("--source-command", f"env=env | tee {seen}/output")
    haypile("add", "docs", "--source", files, "--to", url_of(webdav), *hooks, *output)
    program("backup", "docs")  # As a process, whose engine starts early.
    assert len(holding([b"HOME="], seen)) == 3
    assert not holding([webdav.secret.encode()], seen, home)
