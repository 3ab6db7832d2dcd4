"""A destination's own name and schedule."""

import json

import pytest


@pytest.fixture
def chosen(haypile):
    def read(*options):
        (plan,) = haypile("set", "docs", *options, "--json").json
        return [
            (each["name"], each["schedule"] and each["schedule"]["frequency"])
            for each in plan["destinations"]
        ]

    return read


@pytest.mark.usefixtures("docs")
def test_a_name_stands_for_the_place(haypile, chosen, drive, tmp_path):
    name = "Mum's: <attic> {0}"
    adding = ("--to", tmp_path / "spare", "--destination-name", f" {name} ")
    assert chosen(*adding, "--destination-every=week") == [(None, None), (name, "weekly")]
    assert f"docs ({name}): Backed up" in haypile("backup", "docs", "--only", name).out
    assert haypile("list", "docs", "--from", drive, "--json").json == []
    assert f"{name} ({tmp_path}/spare)" in haypile("status").out
    assert "attic is not one of" in haypile("list", "docs", "--from", "attic", code=2).err
    assert len(haypile("backup", "docs", "--json").json) == 2

    (tmp_path / "spare").rename(tmp_path / "moved")
    assert chosen("--moved", name, tmp_path / "moved")[1] == (name, "weekly")
    (tmp_path / "moved").rename(tmp_path / "lost")
    assert chosen("--to", tmp_path / "moved")[1] == (name, "weekly")
    undoing = ("--only", name, "--destination-name=", "--destination-every=plan")
    assert chosen(*undoing) == [(None, None)] * 2


@pytest.mark.usefixtures("docs")
def test_a_schedule_is_checked_before_anything_is_changed(haypile, chosen, drive, tmp_path):
    spare = ("--to", tmp_path / "spare")
    haypile("set", "docs", *spare, "--destination-every=fortnight", code=2)
    assert "--destination-every" in haypile("set", "docs", "--destination-time=3:00", code=2).err
    assert chosen() == [(None, None)]
    timing = ("--destination-every=week", "--destination-weekday=Friday", "--destination-time=3:00")
    assert "Every Friday at 03:00" in haypile("set", "docs", *spare, *timing).out
    assert "--only" in haypile("set", "docs", "--destination-name=Both", code=2).err
    faster = haypile("set", "docs", "--every=day", "--only", drive, "--destination-every=2h")
    assert "never backed up more often" in faster.err
    assert "has no effect" in faster.out


@pytest.mark.usefixtures("docs")
def test_an_older_export_opens_and_an_invalid_one_is_refused(haypile, chosen, tmp_path):
    def importing(code, **fields):
        plan["destinations"] = [plain | fields]
        (tmp_path / "export.json").write_text(json.dumps(export))
        return haypile("import", tmp_path / "export.json", code=code).err

    chosen("--destination-every=day")
    export = json.loads(haypile("export").out)
    (plan,) = export["plans"]
    (plain,) = plan["destinations"]
    daily, _name, _cloud = map(plain.pop, ("schedule", "nickname", "cloud"))
    haypile("remove", "docs")
    assert "nickname" in importing(2, nickname="two\nlines")
    assert "schedule" in importing(2, schedule=daily | {"frequency": "weekly", "weekday": 9})
    importing(0)
    assert chosen() == [(None, None)]
