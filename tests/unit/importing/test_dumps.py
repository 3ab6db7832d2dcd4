"""The commands that borgmatic's databases become, run against programs that only report."""

import json
import os
import subprocess

import pytest

from app.desktop import database_passwords
from app.desktop.folders import Folders
from app.domain.importing import Caveat
from tests.support.settings_files import borgmatic_config

ODD = 'it\'s $(touch x) "a" \\ b'
SECRET = "hunter2 '\"$x\\"
REPORTER = """#!/bin/bash
case "$*" in
  *'SHOW DATABASES'*|*pg_database*) printf '%s\\n' mysql sys template1 'a b' shop shop2; exit;;
  'container inspect'*) printf '\\n10.0.0.7\\n'; exit;;
esac
printf '%s\\n' "${0##*/}" "$@" "password ${PGPASSWORD-}${MYSQL_PWD-}"
for word; do [[ $word != /dev/fd/* ]] || cat "$word"; done
"""
PROGRAMS = "pg_dump pg_dumpall psql mysql mysqldump mariadb mariadb-dump mongodump docker"


@pytest.fixture
def carry(read):
    def carry(kind, *entries):
        more = f"{kind}_databases: {json.dumps(entries)}"
        return read(borgmatic_config("/data", "/borg", more))[0]

    return carry


@pytest.fixture
def dump(carry, tmp_path):
    for name in PROGRAMS.split():
        (tmp_path / name).write_text(REPORTER)
        (tmp_path / name).chmod(0o755)

    def dump(kind, code=0, **entry):
        found = carry(kind, entry)
        assert "hunter2" not in repr(found)
        database_passwords.keep(Folders.from_environment(), found.plan.id, found.database_passwords)
        (output,) = found.plan.settings.commands.outputs
        command = ["bash", "-e", "-o", "pipefail", "-c", output.command]
        environment = {"PATH": f"{tmp_path}:{os.defpath}"}
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, cwd=tmp_path
        )
        assert done.returncode == code, done.stderr
        return done.stdout.splitlines()

    return dump


@pytest.mark.parametrize("kind", ["postgresql", "mysql", "mariadb", "mongodb"])
def test_values_arrive_as_they_are_and_the_password_in_no_argument(dump, kind):
    said = dump(kind, name=ODD, hostname=ODD, port=5, username=ODD, password=SECRET, options="-v")
    assert {f"--host={ODD}", "--port=5", "-v"} <= set(said)
    assert sum(line.endswith(ODD) for line in said) == 3
    quoted = "password: '{}'".format(SECRET.replace("'", "''"))
    assert [line for line in said if "hunter2" in line] == [
        quoted if kind == "mongodb" else f"password {SECRET}"
    ]


def test_all_databases_and_wildcards_are_listed_in_each_run(dump):
    def names(said):
        return [said[at + 1] for at, word in enumerate(said) if word == "--"]

    assert dump("postgresql", name="all")[0] == "pg_dumpall"
    everything = ["mysql", "sys", "a b", "shop", "shop2"]
    assert names(dump("postgresql", name="all", format="custom")) == everything
    assert names(dump("postgresql", name="sho*")) == ["shop", "shop2"]
    assert dump("postgresql", name="none*", code=1) == []
    said = dump("mysql", name="all", skip_names=["shop2"])
    assert said[said.index("--") + 1 : -1] == ["template1", "a b", "shop"]
    assert "--system=users,udfs,servers" in dump("mariadb", name="all")
    assert not any(word.startswith("--db") for word in dump("mongodb", name="all"))


def test_formats_commands_containers_and_credentials(dump, carry, tmp_path):
    assert "--format=tar" in dump("postgresql", name="a", format="tar")
    said = dump("postgresql", name="a", format="directory", options="-j 4 -n 'my schema'")
    assert said[-6:-1] == ["--format=custom", "-n", "my schema", "--", "a"]
    found = carry("postgresql", {"name": "a", "format": "directory"}, {"name": "a"})
    names = [each.name for each in found.plan.settings.commands.outputs]
    assert names == ["postgresql-a.dump", "postgresql-a-2.dump"]
    assert [n.subject for n in found.notes if n.caveat is Caveat.DUMP_FORMAT] == names[:1]
    said = dump("mysql", name="a", mysql_dump_command="docker exec db mysqldump")
    assert said[:4] == ["docker", "exec", "db", "mysqldump"]
    assert "--host=10.0.0.7" in dump("postgresql", name="a", container="db")
    (tmp_path / "word").write_text("sesame\n")
    credential = f"{{credential file {tmp_path}/word}}"
    said = dump("postgresql", name="a", username=credential, password=credential)
    assert {"--username=sesame", "password sesame"} <= set(said)


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        ("postgresql", {"name": "postgresql://me:hunter2@db/shop"}),
        ("postgresql", {"pg_dump_command": "docker exec -e PGPASSWORD=hunter2 db pg_dump"}),
        ("postgresql", {"password": "{credential keepassxc /a.kdbx hunter2}"}),
        ("mysql", {"options": "-phunter2"}),
        ("mysql", {"name": "all", "list_options": "--password=hunter2"}),
        ("mongodb", {"options": "--password hunter2"}),
        ("mongodb", {"options": "--uri mongodb://me:hunter2@db"}),
        ("mariadb", {"options": "'hunter2"}),
        ("sqlite", {"path": "relative.db"}),
    ],
)
def test_a_database_that_cannot_be_dumped_safely_stays_uncovered(carry, kind, entry):
    found = carry(kind, {"name": "shop"} | entry)
    assert not found.plan.settings.commands.outputs
    assert len(found.plan.settings.uncovered) == 1
    assert "hunter2" not in repr(found)
