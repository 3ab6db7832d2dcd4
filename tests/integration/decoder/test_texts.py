import random
import zipfile

import pytest

from app.decoder import line_diff
from app.domain.decoded import MAX_LINE, MAX_ROWS, Refusal, Text
from tests.support import documents

LIMIT, OFFICE = 100_000, True
CLEAN = "Grüße\n\tand 😀\n"


def marked(line):
    return line and "".join(f"[{one}]" if at % 2 else one for at, one in enumerate(line.parts))


def sides(rows):
    return [row.skipped or (marked(row.old), marked(row.new)) for row in rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_as_users_save_it_reads_like_clean_text(decoder, encoding, ending):
    data = CLEAN.replace("\n", ending).encode(encoding)
    assert decoder.text(data, LIMIT) == Text(CLEAN.rstrip())
    assert decoder.differences(CLEAN.encode(), data).rows == ()


def test_an_old_encoding_is_pointed_out_and_control_characters_are_replaced(decoder):
    assert decoder.text("Grüße".encode("cp1252"), LIMIT) == Text("Gr��e", is_garbled=True)
    assert decoder.text(b"a\x1b[2J", LIMIT) == Text("a�[2J")


@pytest.mark.parametrize("data", [b"\x7fELF\2\1\1\0\0\0", documents.zipped({"a": "e-book"})[:50]])
def test_the_beginning_of_a_binary_file_is_not_called_damaged(decoder, refusal, data):
    assert refusal(decoder.text, data, LIMIT) is Refusal.UNKNOWN_FORMAT


def test_long_text_is_broken_and_cut(decoder):
    words = "word " * 5_000
    lines = decoder.text(words.encode(), LIMIT).text.split("\n")
    assert ("".join(lines), max(map(len, lines))) == (words, MAX_LINE)
    cut = decoder.text(words.encode(), 12_000)
    assert (cut.text.count("word"), cut.is_cut_short) == (2_000, True)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (
            documents.open_document(
                "<text:tracked-changes><text:p>gone</text:p></text:tracked-changes>"
                '<text:h>Title</text:h><text:p/><text:p>a<text:s text:c="2"/>'
                "<text:span>&lt;b&gt;</text:span><text:tab/>c<text:note><text:note-citation>1"
                "</text:note-citation><text:p>note</text:p></text:note><text:line-break/>d</text:p>"
            ),
            "Title\n\na  <b>\tc [note]\nd",
        ),
        (
            documents.open_document(
                '<table:table table:name="Rent"><table:table-row table:number-rows-repeated="2">'
                '<table:table-cell table:number-columns-repeated="2"/>'
                "<table:table-cell><text:p>900</text:p><text:p>€</text:p></table:table-cell>"
                '<table:table-cell table:number-columns-repeated="16381"/></table:table-row>'
                '<table:table-row table:number-rows-repeated="1048574"><table:table-cell/>'
                "</table:table-row></table:table>"
            ),
            "Rent\n\t\t900 €\n\t\t900 €",
        ),
        (
            documents.open_document(
                "<draw:page><draw:frame><text:p>One</text:p></draw:frame></draw:page>"
                "<draw:page><draw:frame><text:p>Two</text:p></draw:frame></draw:page>"
            ),
            "One\n\nTwo",
        ),
        (
            documents.docx(
                "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Ke</w:t></w:r>"
                "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>"
                "<w:r><w:instrText>PAGE</w:instrText><w:t>pt</w:t></w:r></w:p>"
                "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc>"
                "<w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
            ),
            "Kept\n\na\tb",
        ),
        (documents.pptx("First", "Second", "Third"), "First\n\nSecond\n\nThird"),
        (
            documents.xlsx(
                "Budget",
                '<row><c r="A1" t="s"><v>1</v></c><c r="C1"><f>1.1+2.2</f>'
                '<v>3.3000000000000003</v></c></row><row/><row><c s="1"><v>46085</v></c>'
                '<c s="2"><v>7</v></c><c t="inlineStr"><is><t>own</t></is></c></row>',
                "<si><t>unused</t></si><si><r><t>Re</t></r><r><t>nt</t></r><rPh><t>x</t></rPh></si>",
            ),
            "Budget\nRent\t\t3.3\n2026-03-04\t7\town",
        ),
    ],
    ids=["odt", "ods", "odp", "docx", "pptx", "xlsx"],
)
def test_the_text_of_office_documents(decoder, data, text):
    assert decoder.text(data, LIMIT, OFFICE) == Text(text)


def test_bombs_and_documents_that_read_other_files_are_refused(decoder, refusal, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    bombs = [
        documents.open_document(
            "<text:p>&e9;</text:p>", f'<!DOCTYPE a [<!ENTITY e0 "h">{laughs}]>'
        ),
        documents.open_document("&e;", f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{secret}">]>'),
        documents.open_document(" " * 20_000_000),
        documents.open_document("<a>" * 10_000 + "</a>" * 10_000),
    ]
    assert [refusal(decoder.text, one, LIMIT, OFFICE) for one in bombs] == [Refusal.TOO_LARGE] * 4
    repeated = documents.open_document(
        '<table:table-row table:number-rows-repeated="999999999"><table:table-cell '
        'table:number-columns-repeated="999999999"><text:p>Again and again</text:p>'
        "</table:table-cell></table:table-row>"
    )
    assert decoder.text(repeated, LIMIT, OFFICE).is_cut_short
    assert refusal(decoder.differences, repeated, documents.odt("a"), OFFICE) is Refusal.TOO_LARGE


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (documents.zipped({"a.txt": "a"}), Refusal.UNKNOWN_FORMAT),
        (documents.zipped({"content.xml": "<a/>"}, zipfile.ZIP_BZIP2), Refusal.UNKNOWN_FORMAT),
        (documents.odt("words")[:-30], Refusal.DAMAGED),
        (documents.zipped({"content.xml": "<a><text:p>cut"}), Refusal.DAMAGED),
        (documents.zipped({"META-INF/manifest.xml": "<m:encryption-data/>"}), Refusal.PASSWORD),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), Refusal.PASSWORD),
    ],
    ids=["zip", "bzip2", "truncated", "bad xml", "locked odt", "locked docx"],
)
def test_what_has_no_text_says_why(decoder, refusal, data, why):
    assert refusal(decoder.text, data, LIMIT, OFFICE) is why


def test_an_edited_paragraph_stays_beside_its_former_self_with_its_words_marked(decoder):
    same = [f"Same {number}" for number in range(6)]
    old = documents.odt(*same, "The tap in the kitchen drips slowly.", "Yours")
    new = documents.odt(*same, "Urgent!", "The tap in the bath runs fast.", "Yours")
    assert sides(decoder.differences(old, new, OFFICE).rows) == [
        4,
        ("Same 4", "Same 4"),
        ("Same 5", "Same 5"),
        (None, "[Urgent!]"),
        ("The tap in the [kitchen drips slowly].", "The tap in the [bath runs fast]."),
        ("Yours", "Yours"),
    ]


def test_a_change_in_a_huge_line_shows_and_a_long_list_says_that_it_is_cut(decoder):
    around = "x " * 20_000
    (row,) = decoder.differences(
        f"{around}a {around}".encode(), f"{around}b {around}".encode()
    ).rows
    assert (row.old.parts[1], row.new.parts[1]) == ("a", "b")
    found = decoder.differences(b"", b"line\n" * 5_000)
    assert (len(found.rows), found.is_cut_short) == (MAX_ROWS, True)
    assert not decoder.differences(b"", b"line\n" * MAX_ROWS).is_cut_short


@pytest.mark.parametrize("seconds", [0, 60])
def test_the_rows_hold_both_texts_even_when_time_runs_out(seconds):
    chance = random.Random(3)

    def lines(count):
        return [" ".join(chance.choices("abcd", k=chance.randrange(4))) for _line in range(count)]

    for _round in range(300):
        old = lines(chance.randrange(40))
        new = list(old)
        for _edit in range(chance.randrange(4)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(4)] = lines(chance.randrange(4))
        rebuilt_old, rebuilt_new = [], []
        for row in line_diff.rows(old, new, seconds):
            skipped = old[len(rebuilt_old) :][: row.skipped]
            for rebuilt, line in ((rebuilt_old, row.old), (rebuilt_new, row.new)):
                rebuilt += [line.text] if line else skipped
                assert line is None or line.number == len(rebuilt)
        assert (rebuilt_old, rebuilt_new) == ((old, new) if old != new else ([], []))


def test_out_of_time_the_search_for_shared_lines_ends():
    old, new = list("1abcdefgh2"), list("3abcdefgh4")

    def changed(seconds):
        return [row.old.text for row in line_diff.rows(old, new, seconds) if row.is_changed]

    assert changed(60) == ["1", "2"]
    assert changed(0) == old
