import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.domain.errors import Problem, Reason
from app.domain.events import Phase, Progress
from app.domain.restore import RestorePreview, Summary
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunKind
from ui.text import formats, problems, restoring, runs

NOW = datetime(2026, 12, 25, 15, 0, tzinfo=UTC)


@pytest.fixture(autouse=True)
def berlin_in_the_c_locale(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("LC_ALL", "C")
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


def test_every_reason_has_sentences_of_its_own():
    said = {problems.describe(Problem(reason, b"/a/{b}", "{c}")) for reason in Reason}
    assert len(said) == len(Reason)
    assert all(sentence.endswith((".", "?")) for sentence in said)
    # These two are about Borg's and ssh's own things, and use their words.
    experts = (Reason.REPAIR_UNSIGNED, Reason.SIGN_IN_REFUSED)
    plain = " ".join(problems.describe(Problem(each)) for each in Reason if each not in experts)
    assert not any(jargon in plain for jargon in ("repositor", "archive", "passphrase"))


def test_a_problem_names_its_file_safely():
    said = problems.describe(Problem(Reason.SOURCE_MISSING, b"/a/{now}\n\x1b[2J"))
    assert said.startswith("/a/{now}\\n\\x1b[2J does not exist")


def test_every_note_phase_and_outcome_has_words_of_its_own():
    assert len({runs.note(FileNote(kind, b"/a")) for kind in NoteKind}) == len(NoteKind)
    assert len({runs.phase(phase) for phase in Phase}) == len(Phase)
    ended = {runs.outcome(Run(1, "", "", k, NOW, NOW, o)) for k in RunKind for o in Outcome}
    assert len(ended) == len(RunKind) * len(Outcome)


@pytest.mark.parametrize(
    ("byte_count", "shown"),
    [(0, "0 bytes"), (1, "1 byte"), (1000, "1 kB"), (999_600, "1 MB"), (-48_230_000, "-48.2 MB")],
)
def test_sizes(byte_count, shown):
    assert formats.size(byte_count) == shown


def test_times_are_local():
    assert formats.moment(NOW, NOW) == "Today 16:00"
    assert formats.moment(NOW + timedelta(hours=8), NOW) == "Tomorrow 00:00"
    assert formats.moment(NOW - timedelta(days=5), NOW) == "20 Dec 16:00"
    assert formats.day(NOW - timedelta(days=365), NOW) == "25 Dec 2025"
    assert formats.ago(NOW - timedelta(minutes=12), NOW) == "12 minutes ago"


def test_numbers_and_dates_follow_the_locale_and_phrases_follow_the_sentence(monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    assert formats.count(1234567) == "1.234.567"
    assert formats.size(1_500_000).split() == ["1,5", "MB"]
    assert formats.day(NOW - timedelta(days=5), NOW) == "20. Dez."
    assert formats.ago(NOW - timedelta(hours=3), NOW) == "3 hours ago"


@pytest.mark.parametrize("setting", ["", "POSIX", "C.UTF-8", "xx_YY", "de_DE@euro", "../x"])
def test_any_locale_setting_works(monkeypatch, setting):
    monkeypatch.setenv("LC_ALL", setting)
    assert formats.size(2000).split() == ["2", "kB"]


def test_names_show_their_odd_bytes():
    assert formats.name(b"caf\xc3\xa9 \xff\n\xe2\x80\xae") == "café \\xff\\n\\u202e"
    home = os.path.expanduser(b"~")
    assert formats.path(home + b"/a") == "~/a"
    assert formats.path(home + b"2/a") == os.fsdecode(home) + "2/a"


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary())
def test_a_shown_name_is_one_line_without_controls(raw):
    shown = formats.name(raw)
    assert len(shown.splitlines()) <= 1
    assert min(shown.encode(), default=32) >= 32


def test_progress_shows_only_what_is_known():
    assert runs.progress_line(Progress(Phase.PREPARING)) == ""
    busy = Progress(Phase.BACKING_UP, 0.5, 1200, 10**9, 2 * 10**9, 8e6, 125)
    assert runs.progress_line(busy) == "1 GB of 2 GB · 1,200 files · 8 MB/s · about 2 minutes left"


def test_a_preview_warns_of_folders_that_cannot_be_written_and_of_space():
    preview = RestorePreview((), 3, 5000, Summary(), 5000, 1000, (), unwritable=(b"/etc",))
    assert restoring.warnings(preview) == [
        "This account cannot write to /etc. Restore those files to another folder.",
        "It does not fit: it needs 5 kB, and only 1 kB is free.",
    ]


def test_every_whole_percentage_is_itself():
    assert [formats.percent(n / 100) for n in range(101)] == [f"{n}%" for n in range(101)]
