"""Imported exclusions, against what Borg's own matcher makes of the original rules."""

import itertools
import os

import pytest
from borg.patterns import PatternMatcher, ShellPattern, parse_inclexcl_command
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.domain.backup import Root
from app.domain.matching import Matcher, Rule
from app.importers.patterns import BorgRule, convert

TOP = "/nowhere/top"
FOLDERS = ("a", "ab", "é b")
FILES = ("a.o", "b", "[a]")
PATHS = [
    (TOP, *folders, name)
    for depth in range(4)
    for folders in itertools.product(FOLDERS, repeat=depth)
    for name in FILES
]

pieces = st.sampled_from([*FOLDERS, *FILES, "*", "**", "*.o", "a*", "?", "[ab]", "a**", ".", ""])
starts = st.sampled_from([f"{TOP}/", f"{TOP}/", f"{TOP[1:]}/", "", "*/", "**/", "/*/top/"])
globs = st.builds(
    lambda style, start, names, end: style + start + "/".join(names) + end,
    st.sampled_from(["", "fm:", "sh:", "pp:", "pf:"]),
    starts,
    st.lists(pieces, min_size=1, max_size=3),
    st.sampled_from(["", "", "/"]),
).filter(lambda text: text[3:] and text == text.strip())
expressions = st.sampled_from([r"\.o$", "/a/", "^nowhere/top/a", "/ab?$", "^/nowhere", "é|b$"])
lines = st.builds("{} {}".format, st.sampled_from("+--!"), globs | expressions.map("re:".__add__))


def stored_by_borg(rules):
    matcher = PatternMatcher(fallback=True)
    matcher.add_inclexcl([parse_inclexcl_command(rule, ShellPattern) for rule in rules])

    def is_stored(names):
        ways = ["/".join(names[:depth]) for depth in range(1, len(names))]
        is_reached = all(matcher.match(way) or matcher.recurse_dir for way in ways)
        return is_reached and matcher.match("/".join(names))

    return set(filter(is_stored, PATHS)), matcher.match(TOP)


def stored_by_us(rules):
    top = os.fsencode(TOP)
    ours = convert([BorgRule.parse(rule[0], rule[2:], "sh") for rule in rules], [top])
    patterns = [(Rule(pattern=pattern), pattern) for pattern in ours.patterns]
    matcher = Matcher(patterns, ours.paths, [Root(top, top)], {})

    def is_stored(names):
        return not any(
            matcher.matching(
                "/".join(names[:depth]).encode(), names[depth - 1].encode(), depth < len(names)
            )
            for depth in range(2, len(names) + 1)
        )

    return set(filter(is_stored, PATHS)), ours.lost


@settings(max_examples=int(os.environ.get("EXAMPLES", 150)))
@given(st.lists(lines, min_size=1, max_size=4))
@example([f"+ {TOP}/a/*.o", f"- {TOP}/a"])
@example(["- re:/ab?$", "! re:/ab?$"])
@example([f"- pf:{TOP}/a"])
def test_no_file_that_borg_stored_is_left_out_and_every_difference_is_listed(rules):
    theirs, top_is_stored = stored_by_borg(rules)
    ours, lost = stored_by_us(rules)
    assert theirs <= ours
    assert lost or not top_is_stored or ours == theirs


@pytest.mark.parametrize(
    "rules",
    [
        [f"+ {TOP}/a/ab", f"- {TOP}/a"],
        [f"+ {TOP}/a/ab/**", f"- {TOP}/a/**", f"- {TOP}/b/**"],
        [f"+ {TOP}/a/ab/b", f"+ {TOP}/é b", "- **"],
        [f"- {TOP}/a/**/*.o", f"+ {TOP}/a/a", f"- {TOP}/*", f"- {TOP}/**/b"],
        ["! fm:*.o", f"! fm:{TOP}/a/", "! sh:**/é b/?", r"! re:/ab/b$", f"! pp:{TOP}/[a]"],
    ],
)
def test_usual_rules_are_carried_over_exactly(rules):
    theirs, _ = stored_by_borg(rules)
    assert 0 < len(theirs) < len(PATHS)
    assert stored_by_us(rules) == (theirs, [])
