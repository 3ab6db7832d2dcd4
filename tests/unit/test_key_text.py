import pytest

from app.domain.errors import HaypileError, Reason
from app.domain.key_text import MAX_KEY_FILE_BYTES, as_file, as_paper, read_key
from app.domain.keys import ExportedKey

ID = "ab12" * 16
KEY = ExportedKey(ID, bytes(range(256)) + b"rest of the key", True)
FILE, PAPER = as_file(KEY), "\n".join(as_paper(KEY)) + "\n"


@pytest.mark.parametrize("text", [FILE, PAPER], ids=["file", "paper"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "Clé du disque\n\n" + text.replace("\n", " \t\n\n  ").rstrip(),
        lambda text: text.replace(" ", "\xa0"),
    ],
)
def test_a_key_is_the_same_however_it_was_saved(text, saved):
    assert read_key(saved(text).encode(), b"/key", ID) == KEY.encrypted


@pytest.mark.parametrize(
    "typed", [PAPER.upper(), PAPER.replace(" ", ""), PAPER.replace("-", "\N{EN DASH}")]
)
def test_a_sheet_may_be_typed_in_any_way(typed):
    assert read_key(typed.encode(), b"/key", ID) == KEY.encrypted


@pytest.mark.parametrize(
    ("data", "reason", "subject"),
    [
        (b"", Reason.NOT_A_KEY, ""),
        (b"%PDF-1.4\n\xff", Reason.NOT_A_KEY, ""),
        (FILE.encode("utf-16"), Reason.FILE_ENCODING, ""),
        (FILE.encode("utf-16-le"), Reason.FILE_ENCODING, ""),
        (FILE.encode() + b" " * MAX_KEY_FILE_BYTES, Reason.FILE_TOO_LARGE, ""),
        (FILE.replace("ab12", "ab13").encode(), Reason.KEY_FOREIGN, ""),
        (FILE[:40].encode(), Reason.KEY_DAMAGED, ""),
        (FILE[:-4].encode(), Reason.KEY_DAMAGED, ""),
        (PAPER.replace("121314", "121315").encode(), Reason.KEY_MISTYPED, "2"),
        (PAPER.replace("ab12ab", "ab12ac").encode(), Reason.KEY_MISTYPED, "id"),
        ("\n".join(as_paper(KEY)[:-1]).encode(), Reason.KEY_MISTYPED, "16"),
    ],
    ids=range(11),
)
def test_a_bad_key_is_refused_with_its_cause(data, reason, subject):
    with pytest.raises(HaypileError) as refusal:
        read_key(data, b"/key", ID)
    problem = refusal.value.problem
    assert (problem.reason, problem.path, problem.subject) == (reason, b"/key", subject)
