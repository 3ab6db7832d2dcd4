import shlex
import shutil
from dataclasses import replace


def test_a_plan_of_commands_alone(haypile, service, drive, home, tmp_path):
    dump = ("--source-command", "shop.sql=A=1; echo dump $A")
    haypile("add", "shop", *dump, "--after", "touch ran", "--to", drive, "--no-encryption")
    haypile("backup", "shop")
    haypile("restore", "shop", "--to", tmp_path / "back")
    assert (tmp_path / "back/shop.sql").read_text() == "dump 1\n"
    assert (home / "ran").exists()

    for bad in (["--command-timeout", "5"], ["--source-command", "pg_dump"]):
        haypile("set", "shop", *bad, code=2)
    assert "other" in haypile("set", "shop", "--remove-source-command", "other", code=2).err

    service.plans.edit(
        service.plans.named("shop").id,
        lambda old: replace(old, commands=replace(old.commands, before="touch imported")),
    )
    changes = ("--after", "", "--command-timeout", "1s", "--source-command", "shop.sql=sleep 100")
    assert haypile("set", "shop", *changes, "--json").json[0]["commands"] == {
        "before": "touch imported",
        "after": "",
        "on_failure": "",
        "outputs": [{"name": "shop.sql", "command": "sleep 100"}],
        "seconds": 1,
    }
    assert "haypile approve" in haypile("backup", "shop", code=2).err
    assert "touch imported" in haypile("approve", "shop", code=1).out
    assert not (home / "imported").exists()
    haypile("approve", "shop", "--yes")
    assert "not finished after 1 s" in haypile("backup", "shop", "--stock-borg", code=1).err
    assert (home / "imported").exists()


def test_status_prints_the_answers_to_a_mass_change(haypile, files, drive, tmp_path):
    haypile("add", "my docs", "--source", files, "--to", drive, "--no-encryption")
    for number in range(199):
        (files / f"letters/{number}").write_text(str(number))
    haypile("backup")
    shutil.rmtree(files / "letters")
    assert "200 files have disappeared" in haypile("backup", code=1).err
    assert haypile("status", "--json", code=1).json[0]["mass_change"]["deleted"] == 200

    lines = haypile("status", code=1).out.replace("DIR", str(tmp_path / "back")).splitlines()
    show, restore, answer = (
        shlex.split(line.partition(": haypile ")[2]) for line in lines if ": haypile " in line
    )
    assert len(haypile(*show, "--json").json) == 200
    haypile(*restore)
    assert (tmp_path / "back/files/letters/dear.txt").read_text() == "first draft"
    haypile(*answer)
    haypile("status")
