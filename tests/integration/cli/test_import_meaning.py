"""An imported plan does what the original did, or says what it does not."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import PASSWORD, stock
from tests.support.files import fill
from tests.support.settings_files import borgmatic_config, save, vorta_profile


@pytest.fixture
def take(haypile, files, drive, tmp_path):
    """Imports and approves a borgmatic plan named c."""
    stock.borg(drive, "init", "--encryption=repokey")

    def take(source=files, **options):
        more = "".join(f"{key}: {json.dumps(value)}\n" for key, value in options.items())
        config = save(tmp_path / "c.yaml", borgmatic_config(source, drive, more))
        said = haypile("import", config, "--password-in", "nowhere", code=1)
        haypile("approve", "c", "--yes")
        return said

    return take


def archives(repository):
    return stock.borg(repository, "list", "--short").decode().split()


def test_a_database_is_dumped_in_each_run_and_a_bad_dump_fails(haypile, take, tmp_path):
    path = tmp_path / "it's $shop.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE t(x); INSERT INTO t VALUES ('é'), (zeroblob(20000))")
        rows = database.execute("SELECT * FROM t").fetchall()
    take(source="", sqlite_databases=[{"name": "shop", "path": str(path)}])
    haypile("backup", "c")
    haypile("restore", "c", "/haypile-output/sqlite-shop.sql", "--to", tmp_path / "back")
    with closing(sqlite3.connect(":memory:")) as copy:
        copy.executescript((tmp_path / "back/sqlite-shop.sql").read_text())
        assert copy.execute("SELECT * FROM t").fetchall() == rows

    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    assert "command failed" in haypile("backup", "c", code=1).text
    path.unlink()
    assert "command failed" in haypile("backup", "c", code=1).text
    assert not path.exists()


def test_a_databases_password_is_in_one_private_file(haypile, take, home, drive, tmp_path):
    program = "sh -c 'printenv PGPASSWORD | rev' --"
    said = take(
        postgresql_databases=[{"name": "a", "password": "hunter2", "pg_dump_command": program}]
    )
    ran = haypile("backup", "c", "--json")
    (name,) = archives(drive)
    dumped = stock.borg(drive, "extract", "--stdout", f"::{name}", "haypile-output")
    assert dumped == b"2retnuh\n"
    comment = stock.borg(drive, "info", f"::{name}").decode()
    assert "hunter2" not in said.text + ran.text + haypile("export").out + comment
    (holder,) = (f for f in home.rglob("*") if f.is_file() and b"hunter2" in f.read_bytes())
    assert holder.stat().st_mode & 0o777 == 0o600
    haypile("remove", "c")
    assert not holder.exists()


def test_uncovered_data_keeps_backups_incomplete_until_the_user_answers(haypile, take):
    remedy = "haypile set c --accept-uncovered"
    assert remedy in take(zfs=None).err
    ran = haypile("backup", "c", code=1)
    assert "Backup incomplete" in ran.out
    assert "zfs" in ran.err
    assert remedy in ran.err
    assert remedy in haypile("status", code=1).out
    assert haypile("set", "c", "--json").json[0]["uncovered"] == ["zfs"]
    haypile(*remedy.split()[1:])
    haypile("backup", "c")
    haypile("status")


def test_an_erased_file_under_a_wildcard_stays_out(haypile, take, files):
    take(source=f"{files}/*")
    haypile("backup", "c")
    haypile("erase", "c", files / "letters/dear.txt", "--yes", "--exclude")
    fill(files, "new/letter")
    haypile("backup", "c")
    assert haypile("set", "c", "--json").json[0]["wildcards"] == [f"{files}/*"]
    assert haypile("find", "c", "dear", "--json").json == []
    assert bytes(files / "new/letter") in haypile("find", "c", "letter", "--json").paths


def test_status_75_skips_the_run_without_an_error(haypile, take, drive, tmp_path):
    ready, log = tmp_path / "ready", tmp_path / "log"
    hooks = [
        {"before": "repository", "run": [f"test -e {ready} || exit 75"]},
        {"after": "everything", "run": [f"echo outer >> {log}"]},
        {"after": "repository", "run": [f"echo inner >> {log}", "exit 75"]},
        {"after": "error", "run": [f"echo alarm >> {log}"]},
    ]
    take(commands=hooks)
    assert "Backup skipped" in haypile("run-due").err
    assert (log.read_text(), archives(drive)) == ("outer\n", [])
    assert "Backup skipped" in haypile("backup", "c", code=1).err
    haypile("status")
    ready.touch()
    haypile("backup", "c")
    assert log.read_text().split() == ["outer", "outer", "inner"]


def test_hooks_run_as_in_borgmatic(haypile, take, drive, tmp_path):
    log = tmp_path / "log"
    lines = [
        "cd /; false; exit 0",
        "printf '%s\\n' {repository} \"a {repository_label}\" 'b {repository}' \\{user\\} >> log",
        "basename {configuration_filename} >> log",
        "test -e ready && true",
    ]
    take(before_backup=lines, working_directory=str(tmp_path))
    haypile("backup", "c", code=2)
    assert log.read_text().splitlines() == [str(drive), "a main", f"b {drive}", "{user}", "c.yaml"]


@pytest.mark.skipif(not shutil.which("par2"), reason="needs par2")
def test_a_destination_that_only_its_hooks_mount_is_opened_and_gets_parity(
    haypile, take, drive, tmp_path
):
    away = drive.rename(tmp_path / "away")
    take(before_backup=[f"mv -v {away} {drive}"], after_backup=[f"mv {drive} {away}"])
    haypile("set", "c", "--parity", "5")
    haypile("backup", "c")
    assert len(archives(away)) == 1
    assert list((away / "parity/v1").glob("commit_*"))


def test_the_key_of_flatpaks_vorta_is_copied_in(haypile, files, drive, home, tmp_path):
    flatpak = home / ".var/app/com.borgbase.Vorta"
    theirs = {"BORG_CONFIG_DIR": str(flatpak / "config/borg")}
    for repository in (drive, tmp_path / "other"):
        stock.borg(repository, "init", "--encryption=keyfile", **theirs)
    profile = save(tmp_path / "vorta.json", vorta_profile(files, drive, password=PASSWORD))
    haypile("import", profile, "--dry-run")
    assert not (home / ".config/borg/keys").exists()
    haypile("import", profile, "--password-in", "file")
    shutil.rmtree(flatpak)
    haypile("backup", "Café")
    (key,) = (home / ".config/borg/keys").iterdir()
    assert key.stat().st_mode & 0o777 == 0o600


def test_the_idle_lines_of_a_list_for_borg_are_named(haypile, docs, files, tmp_path):
    fill(files, ".hidden/f", "node_modules/f")
    lines = [f"{str(files.parent)[1:]}/*/.*", "*/node_modules"]
    listed = save(tmp_path / "list", "\n".join([*lines, "*.iso"]))
    said = haypile("set", "docs", "--exclude-from", listed).err
    assert all(line in said for line in (*lines, "put fm:"))
    assert "iso" not in said
    listed = save(tmp_path / "list", "".join(f"fm:{line}\n" for line in lines))
    assert not haypile("set", "docs", "--clear-excludes", "--exclude-from", listed).err
    assert "/f\n" not in haypile("backup", "docs", "--dry-run").out
    said = haypile("set", "docs", "--exclude-from", save(tmp_path / "list", "! /tmp"), code=2).err
    assert "“!” excludes" in said


def test_a_refusal_says_its_cause_in_words(haypile, docs, tmp_path):
    edited = haypile("export").out.replace('"name": "docs"', '"name": ""')
    said = haypile("import", save(tmp_path / "edited.json", edited), code=2).err
    assert all(word in said for word in ("name", "edited.json"))
    assert "fix." not in said
    assert "100000" in haypile("set", "docs", "--keep-last", "9" * 20, code=2).err
