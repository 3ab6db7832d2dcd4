"""A local file of the version before is upgraded once, however many open it at that moment."""

import contextlib

import pytest

from app.catalog import database
from app.catalog.database import DatabaseFile, Schema

OLD = Schema("CREATE TABLE old (value); INSERT INTO old VALUES (1);")
NEW = Schema("CREATE TABLE new (value);", 2, lambda db: db.execute("ALTER TABLE old RENAME TO new"))


@pytest.mark.parametrize("goes_on_writing", [False, True])
def test_a_reader_that_another_process_overtakes_just_reads(tmp_path, goes_on_writing):
    database.open_for_writing(file := DatabaseFile(tmp_path / "file"), OLD).close()
    statements = []

    def overtake(_cursor, statement, _values):
        statements.append(statement)
        if statement == "BEGIN IMMEDIATE":
            assert database.bring_up_to_date(other, NEW)
            if goes_on_writing:  # As a backup does, for hours.
                other.execute("BEGIN IMMEDIATE")
        return True

    with (
        contextlib.closing(database.connect(file)) as other,
        contextlib.closing(database.connect(file)) as reader,
    ):
        reader.set_busy_timeout(0)
        reader.exec_trace = overtake
        assert database.bring_up_to_date(reader, NEW)
        assert reader.execute("SELECT value FROM new").get == 1
    assert "BEGIN IMMEDIATE" in statements
    assert not any("VACUUM" in statement for statement in statements)
