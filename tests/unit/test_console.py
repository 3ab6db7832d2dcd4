"""Long results are printed in parts."""

import json

import pytest

from ui.cli import console


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(console, "_ROWS_AT_ONCE", 2)


@pytest.mark.parametrize("count", range(6))
def test_an_array_has_an_object_on_each_line(count, capsys):
    objects = [{"number": number} for number in range(count)]
    console.json_array(iter(objects))

    assert capsys.readouterr().out == "[" + ",\n ".join(map(json.dumps, objects)) + "]\n"


def test_a_table_is_printed_while_it_is_made_and_its_columns_only_widen(capsys):
    def rows():
        yield from [("1", "", "a "), ("22", "", "")]
        assert capsys.readouterr().out == " 1  a \n22\n"
        yield from [("3", "gone", "b"), ("4", "", "c"), ("555", "", "d")]

    console.table(rows(), right_aligned=[0])

    assert capsys.readouterr().out == " 3  gone  b\n 4        c\n555        d\n"
