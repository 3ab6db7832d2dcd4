"""A file that is cut short, foreign or too large is refused by name."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Reason
from app.importers import reading
from tests.support.settings_files import (
    borgmatic_config,
    open_vorta_database,
    pika_backup,
    vorta_profile,
)
from ui.text.problems import describe

BORGMATIC = borgmatic_config("/data", "/borg")
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
FILES = {
    "empty": ("", Reason.IMPORT_FOREIGN),
    "prose": ("Dear Sam: see: this\n", Reason.IMPORT_FOREIGN),
    "other JSON": ({"name": "left-pad"}, Reason.IMPORT_FOREIGN),
    "other YAML": ("services:\n  web: {}\n", Reason.IMPORT_FOREIGN),
    "a picture": (b"\x89PNG\r\n\x1a\n\0\0", Reason.FILE_ENCODING),
    "UTF-16": (BORGMATIC.encode("utf-16"), Reason.FILE_ENCODING),
    "Latin-1": (BORGMATIC.encode("latin-1"), Reason.FILE_ENCODING),
    "no plans": ([], Reason.IMPORT_EMPTY),
    "cut YAML": (BORGMATIC[: BORGMATIC.index("iso")], Reason.IMPORT_DAMAGED),
    "a word for a number": (BORGMATIC + "keep_weekly: many", Reason.IMPORT_DAMAGED),
    "Python's tags": (BORGMATIC + "a: !python/object:os.system x", Reason.IMPORT_SYNTAX),
    "a list for a name": (vorta_profile("/a", "/b", name=["x"]), Reason.IMPORT_DAMAGED),
    "an unset variable": (borgmatic_config("${UNSET_X}/a", "/b"), Reason.IMPORT_VARIABLE),
    "itself included": (BORGMATIC + "<<: !include config.yaml", Reason.IMPORT_TOO_COMPLEX),
    "aliases of aliases": (BORGMATIC + LAUGHS, Reason.IMPORT_TOO_COMPLEX),
    "deep JSON": ("[" * 100_000, Reason.IMPORT_TOO_COMPLEX),
    "many plans": ([pika_backup("/a", "/b")] * 201, Reason.IMPORT_TOO_COMPLEX),
    "long YAML": (BORGMATIC + "#" * 600_000, Reason.FILE_TOO_LARGE),
    "a newer export": ({"haypile-export": 4}, Reason.IMPORT_TOO_NEW),
}


def refusal(read, *arguments):
    with pytest.raises(HaypileError) as raised:
        read(*arguments)
    assert "config.yaml" in describe(raised.value.problem)
    return raised.value.reason


@pytest.mark.parametrize("kind", FILES)
def test_it_is_refused_by_name(read, kind):
    content, reason = FILES[kind]
    assert refusal(read, content) is reason


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\tkeep_weekly: 1", "a tab"),
        ("  keep_weekly: 1", "indentation"),
        ("encryption_passphrase: *secret", "starts with *"),
        ("encryption_passphrase: @secret", "starts with @"),
        ("encryption_passphrase: !secret", "starts with !"),
        ("encryption_passphrase: secret: 1", "colon"),
        ('encryption_passphrase: "\\ysecret"', "backslash"),
        ("encryption_passphrase: secret\x07", "control character"),
        ("secret", "without its colon"),
    ],
)
def test_a_mistake_in_yaml_is_named_with_its_line_and_never_quoted(read, line, cause):
    with pytest.raises(HaypileError) as raised:
        read(f"{BORGMATIC}{line}\nkeep_monthly: 1\n")
    problem = raised.value.problem
    assert f"line {BORGMATIC.count(chr(10)) + 1}." in describe(problem)
    assert cause in problem.detail
    assert "secret" not in problem.detail


def test_a_mistake_in_json_is_named_with_its_line(read):
    with pytest.raises(HaypileError) as raised:
        read('{"SourceFileModel": [],\n"name": oops}')
    assert "mistake in line 2" in describe(raised.value.problem)


def test_json_is_refused_wherever_it_is_cut(read):
    for content in (vorta_profile("/a", "/b"), [pika_backup("/a", "/b")]):
        whole = json.dumps(content, ensure_ascii=False).encode()
        for length in range(1, len(whole), 7):
            assert refusal(read, whole[:length]) is Reason.IMPORT_DAMAGED


def test_a_database_that_is_cut_or_foreign(read, tmp_path):
    open_vorta_database(tmp_path / "vorta.db", vorta_profile("/a", "/b")).close()
    whole = (tmp_path / "vorta.db").read_bytes()
    assert read(whole)[0].importable
    for length in (50, 4096, len(whole) - 4096, len(whole) - 1):
        assert refusal(read, whole[:length]) is Reason.IMPORT_DAMAGED
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE bookmarks (url)")
    assert refusal(read, (tmp_path / "other.db").read_bytes()) is Reason.IMPORT_FOREIGN


def test_what_is_huge_or_never_ends_is_not_read(tmp_path):
    path, folders = tmp_path / "config.yaml", Folders.from_environment()
    assert refusal(reading.read, bytes(path), folders) is Reason.FILE_UNREADABLE
    os.mkfifo(path)
    assert refusal(reading.read, bytes(path), folders) is Reason.FILE_UNREADABLE
    path.unlink()
    path.touch()
    os.truncate(path, 1 << 36)
    assert refusal(reading.read, bytes(path), folders) is Reason.FILE_TOO_LARGE
