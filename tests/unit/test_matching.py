import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.backup import Root
from app.domain.matching import Matcher, Rule

HOME = Root(b"/home/me", b"/home/me")
LINKED_HOME = Root(b"/home/me", b"/var/home/me")


def matcher_of(patterns, paths=(), root=HOME, home=b"/home/me"):
    return Matcher([(Rule(pattern=each), each) for each in patterns], paths, [root], {"~": [home]})


def matching(path, patterns=(), paths=(), root=HOME, home=b"/home/me"):
    """A path that ends with a slash is a folder."""
    matcher = matcher_of(patterns, paths, root, home)
    raw = os.fsencode(path.rstrip("/"))
    return matcher.matching(raw, os.path.basename(raw), path.endswith("/"))


@pytest.mark.parametrize(
    ("pattern", "matched", "spared"),
    [
        ("name", ["name", "a/b/name/"], ["names", "a/my name", "Name"]),
        ("*.o", ["x.o", ".o", "a/new\nline.o", "\udcff.o"], ["x.old", "x.o\n", "x.o/inside"]),
        ("?.txt", ["é.txt"], ["ab.txt", ".txt"]),
        ("[ab].txt", ["a.txt"], ["c.txt", "[ab].txt"]),
        ("[!ab].txt", ["c.txt"], ["a.txt"]),
        (r"\[ab].txt", ["[ab].txt"], ["a.txt"]),
        (r"what\?", ["what?"], ["whats"]),
        ("a.b+(c)", ["a.b+(c)"], ["axbbc"]),
        ("build/", ["build/", "a/build/"], ["build"]),
        ("a/b", ["a/b", "x/a/b"], ["a/x/b", "xa/b", "b"]),
        ("a/*/c", ["a/b/c"], ["a/c", "a/b/b/c"]),
        ("a/**/c", ["a/c", "a/b/b/c"], ["b/c"]),
        ("a/**", ["a/b"], ["a/"]),
        ("/top", ["top"], ["a/top"]),
        ("./top", ["top"], ["a/top"]),
        ("/home/me/top", ["top"], ["a/top"]),
        ("./home/me/top", ["home/me/top"], ["top"]),
        ("~/top", ["top"], ["a/top"]),
        ("me/*", ["me/file"], ["file"]),
        ("fm:home/*.o", ["x.o", "a/x.o"], ["x.c"]),
        ("fm:*/junk/", ["a/junk/file"], ["a/junk/"]),
        ("sh:home/*/*.o", ["x.o"], ["a/x.o"]),
        ("sh:**/*.o", ["x.o", "a/x.o"], ["x.c"]),
        (r"re:^home/me/\d+$", ["12"], ["12a", "a/12"]),
        ("pp:home/me/[a]", ["[a]"], ["a", "[a]b"]),
        ("pf:/home/me/a/", ["a"], ["b/a"]),
    ],
)
def test_a_pattern_matches_what_its_syntax_says(pattern, matched, spared):
    found = [path for path in matched + spared if matching(f"/home/me/{path}", [pattern])]

    assert found == matched


def test_a_picked_path_is_never_a_pattern():
    picked = [b"/home/me/[abc].txt", b"/home/me/*"]

    assert matching("/home/me/[abc].txt", paths=picked) == [Rule(path=picked[0])]
    assert matching("/home/me/a.txt", paths=picked) == []


def test_a_home_folders_name_is_never_a_pattern():
    root = Root(b"/", b"/")

    assert matching("/[ab]*/x", ["~/x"], root=root, home=b"/[ab]*")
    assert not matching("/a/x", ["~/x"], root=root, home=b"/[ab]*")


@pytest.mark.parametrize("spelling", ["/home/me/x", "/var/home/me/x"])
def test_both_spellings_of_a_linked_source_work(spelling):
    for pattern in (spelling, f"pp:{spelling}", f"re:^{spelling[1:]}$", "~/x"):
        assert matching("/var/home/me/x", [pattern], root=LINKED_HOME), pattern
    assert matching("/var/home/me/x", paths=[spelling.encode()], root=LINKED_HOME)


def test_every_rule_that_matches_is_reported():
    found = matching("/home/me/x.o", ["*.o", "x.*", "x.o", "y.o"])

    assert sorted(rule.pattern for rule in found) == ["*.o", "x.*", "x.o"]


def test_many_wildcards_do_not_multiply_the_work():
    """With backtracking, neither of these would end in a lifetime."""
    assert not matching("/home/me" + "/a" * 200, ["**/a/" * 30 + "b/a"])
    assert not matching("/home/me/" + "a" * 250, ["*a" * 40 + "*b"])


@given(
    st.lists(st.text("ab*?[]!\\é", min_size=1, max_size=5), max_size=3),
    st.lists(st.text("ab*[]\\é", min_size=1, max_size=3).map(os.fsencode), max_size=30),
)
def test_every_name_that_matches_is_a_suspect(patterns, names):
    matcher = matcher_of(patterns)
    matched = {name for name in names if matcher.matching(b"/home/me/" + name, name, True)}
    assert matched <= matcher.suspects(b"/home/me", names)


@pytest.mark.parametrize(
    ("shape", "matched"),
    [
        ("dir{}/*", "dir77/file"),
        ("dir{}/file", "dir77/file"),
        ("dir{}/**/*.txt", "dir77/a/b.txt"),
        ("*-{}/file", "a-77/file"),
        ("*.{}x", "a.77x"),
        ("file*-{}.bak", "file-77.bak"),
        ("~/dir{}/*.txt", "dir77/a.txt"),
        ("sh:**/dir{}/*", "dir77/file"),
        ("fm:*/dir{}/*", "dir77/a/file"),
        (r"re:/dir{}/.*\.txt$", "dir77/a.txt"),
        (r"re:(?i)\.{}x$", "a.77X"),
    ],
)
def test_of_many_patterns_only_the_likely_ones_are_tried(shape, matched, monkeypatch):
    matcher = matcher_of([shape.format(number) for number in range(1000)])
    compiled, compile_ = [], re.compile
    monkeypatch.setattr(re, "compile", lambda text: compiled.append(text) or compile_(text))
    path = os.fsencode(f"/home/me/{matched}")
    folder, name = os.path.split(path)

    assert matcher.suspects(b"/home/me/other", [b"file", b"file.bak", b"a.txt"]) == set()
    assert name in matcher.suspects(folder, [name])
    assert matcher.matching(path, name, False) == [Rule(pattern=shape.format(77))]
    assert len(compiled) < 10


@given(
    st.lists(
        st.lists(st.sampled_from([*"aAiIıİsſß.$", "a?", "|b", "(b)", r"\."]), min_size=1).map(
            "".join
        ),
        max_size=4,
    ),
    st.sampled_from(["", "(?i)"]),
    st.text("aAbiIıİsSſß.", min_size=1, max_size=5),
)
def test_a_regular_expression_matches_whatever_others_there_are(expressions, flag, name):
    found = matching(f"/{name}", [f"re:{flag}{each}" for each in expressions])

    expected = {f"re:{flag}{each}" for each in expressions if re.search(flag + each, name)}
    assert {rule.pattern for rule in found} == expected


def test_the_signature_follows_what_the_patterns_resolve_to():
    usual = matcher_of(["~/x", "*.o"]).signature
    others = [
        matcher_of(["~/x"]),
        matcher_of(["~/x", "*.o/"]),
        matcher_of(["~/x", "./*.o"]),
        matcher_of(["~/x", "*.o", "re:a"]),
        matcher_of(["~/x", "*.o", "fm:a"]),
        matcher_of(["~/x", "*.o"], paths=[b"/a"]),
        matcher_of(["~/x", "*.o"], root=LINKED_HOME),
        matcher_of(["~/x", "*.o"], home=b"/home/you"),
    ]

    assert matcher_of(["*.o", "sh:/home/me/x", "*.o"]).signature == usual
    assert len({usual, *(each.signature for each in others)}) == 1 + len(others)
