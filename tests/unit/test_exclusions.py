import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.backup import Root
from app.domain.errors import HaypileError, Reason
from app.domain.exclusions import (
    MAX_EXCLUDE_FILE_BYTES,
    MAX_PATTERN_LENGTH,
    check_pattern,
    parse_exclude_file,
)
from app.domain.matching import Matcher, Rule
from app.domain.plan import MAX_EXCLUSIONS


def refusal(function, *arguments):
    with pytest.raises(HaypileError) as caught:
        function(*arguments)
    return caught.value.problem


@pytest.mark.parametrize(
    "pattern",
    ["*.iso", "a/**/b/", "~/Videos", r"\[draft", "[]]", "-x", "it's", "pp:a[", r"re:\.o$", "c:x"],
)
def test_a_sound_pattern_is_stored_trimmed(pattern):
    assert check_pattern(f"  {pattern}\n") == pattern


@pytest.mark.parametrize(
    "pattern",
    [
        *("[abc", "a/../b", "a\nb", "a\0", "xx:name", "x" * (MAX_PATTERN_LENGTH + 1)),
        *("*", "/", "**/*", ".", "./", "pp:/", "fm:", "re:.*", "re:x|"),
        *("re:(", "re:a{99999999999999999999}", "re:" + "(" * 2000 + "a" + ")" * 2000),
    ],
    ids=lambda pattern: repr(pattern[:12]),
)
def test_a_malformed_pattern_or_one_for_everything_is_refused_with_its_fault(pattern):
    problem = refusal(check_pattern, pattern)

    assert problem.reason is Reason.PATTERN_MALFORMED
    assert problem.detail


@pytest.mark.parametrize(
    "pasted",
    ["- '**/Library'", '"**/Library",', "--exclude=**/Library", "--exclude '**/Library'"],
)
def test_a_pasted_pattern_is_refused_with_what_was_meant(pasted):
    problem = refusal(check_pattern, pasted)

    assert (problem.reason, problem.detail) == (Reason.PATTERN_PASTED, "**/Library")


@pytest.mark.parametrize("line", ["! /home/tmp", "R /home", "P sh"])
def test_a_line_for_borgs_patterns_is_named_as_that(line):
    problem = refusal(parse_exclude_file, f"*.iso\n{line}\nR notes\n".encode(), b"/list")

    assert (problem.reason, problem.subject) == (Reason.PATTERN_FOR_BORG, line)
    assert parse_exclude_file(b"R notes\nP shop\n", b"/list") == ["R notes", "P shop"]


def test_empty_and_including_patterns_are_refused():
    assert refusal(check_pattern, " ").reason is Reason.PATTERN_EMPTY
    assert refusal(check_pattern, "+ keep").reason is Reason.PATTERN_INCLUDES
    assert refusal(check_pattern, "!keep").reason is Reason.PATTERN_INCLUDES


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(st.sampled_from(["", "", "sh:", "fm:", "re:", "pp:", "~/"]), st.text("ab*?[]!^-\\/.(|é"))
def test_whatever_is_accepted_can_be_matched(style, body):
    try:
        pattern = check_pattern(style + body)
    except HaypileError:
        return
    rule = Rule(pattern=pattern)
    matcher = Matcher([(rule, pattern)], [], [Root(b"/s", b"/s")], {"~": [b"/s"]})

    assert set(matcher.matching(b"/s/a/b\xff", b"b\xff", True)) <= {rule}


def test_a_byte_order_mark_crlf_comments_and_blank_lines_change_nothing():
    clean = parse_exclude_file("*.o\ncafé\n".encode(), b"/list")
    messy = "\ufeff*.o\r\n\r\n# comment\r\n; comment\r\n  - café \r\n*.o"

    assert parse_exclude_file(messy.encode(), b"/list") == clean == ["*.o", "café"]


def test_only_line_breaks_end_a_pattern():
    assert parse_exclude_file("Documents\u2028old".encode(), b"/list") == ["Documents\u2028old"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "latin-1"])
def test_another_encoding_is_refused(encoding):
    problem = refusal(parse_exclude_file, "café\n".encode(encoding), b"/list")

    assert (problem.reason, problem.path) == (Reason.FILE_ENCODING, b"/list")


def test_a_bad_line_is_named_with_its_file():
    problem = refusal(parse_exclude_file, b"fine\n[open\n", b"/list")

    assert problem.reason is Reason.PATTERN_MALFORMED
    assert (problem.path, problem.subject) == (b"/list", "[open")


def test_a_file_past_the_limits_is_refused():
    many = b"".join(b"%d\n" % number for number in range(MAX_EXCLUSIONS + 1))
    large = b"#" * (MAX_EXCLUDE_FILE_BYTES + 1)

    assert refusal(parse_exclude_file, many, b"/list").reason is Reason.TOO_MANY_EXCLUSIONS
    assert refusal(parse_exclude_file, large, b"/list").reason is Reason.FILE_TOO_LARGE
