from itertools import islice, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.paths import is_within, outermost
from app.domain.placement import MAX_NAME_BYTES, names_beside, unique_names

paths = st.lists(st.sampled_from([b"/a", b"/b", b"/ab"]), min_size=1, max_size=4).map(b"".join)


@pytest.mark.parametrize(
    ("picked", "names"),
    [
        ("/a/b/c", "c"),
        ("/x/a/Docs /x/b/Docs /x/b/Music", "a/Docs b/Docs Music"),
        ("/1/same/Docs /2/same/Docs", "1/same/Docs 2/same/Docs"),
        ("/Docs /a/Docs", "Docs a/Docs"),
        ("/x/a /y/a/Docs /y/b/Docs", "x/a y/a/Docs b/Docs"),
        ("/a/file /a/file", "file file"),
    ],
)
def test_as_many_parents_are_kept_as_tell_names_apart(picked, names):
    assert unique_names(picked.encode().split()) == names.encode().split()


@given(st.lists(paths, max_size=8).map(outermost))
def test_no_pick_lands_on_or_in_another(picked):
    names = [b"/" + name for name in unique_names(picked)]
    assert all(map(bytes.endswith, picked, names))
    assert not any(is_within(one, other) for one, other in permutations(names, 2))


@pytest.mark.parametrize(
    ("name", "is_folder", "first", "second"),
    [
        ("notes.txt", False, "notes (new).txt", "notes (new 2).txt"),
        ("a.tar.gz", False, "a (new).tar.gz", "a (new 2).tar.gz"),
        (".bashrc", False, ".bashrc (new)", ".bashrc (new 2)"),
        ("v1.2", True, "v1.2 (new)", "v1.2 (new 2)"),
    ],
)
def test_a_name_beside_keeps_its_extension(name, is_folder, first, second):
    names = names_beside(name.encode(), b"new", is_folder)
    assert [next(names), next(names)] == [first.encode(), second.encode()]


@pytest.mark.parametrize("name", ["x" * 255, "€" * 83 + ".txt", "a." + "é" * 126, "x" + "😀" * 63])
def test_a_long_name_is_cut_between_characters(name):
    names = [raw.decode() for raw in islice(names_beside(name.encode(), b"restored", False), 12)]
    assert len(set(names)) == 12
    assert max(len(each.encode()) for each in names) <= MAX_NAME_BYTES
