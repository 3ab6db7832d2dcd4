import random
import struct
import zlib

import pytest
from PySide6.QtGui import QImage

from ui.gui.pages.restore import decoding, line_diff
from ui.gui.pages.restore.decoding import NoPreview
from ui.gui.pages.restore.line_diff import LineKind, changed_lines


def encoded(tmp_path, suffix, width, height):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(0x3366CC)
    assert image.save(str(tmp_path / f"picture.{suffix}"))
    return (tmp_path / f"picture.{suffix}").read_bytes()


def applied(old, lines):
    """The newer text, rebuilt from the older and the changed lines alone."""
    new, rest = [], list(old)
    for line in lines:
        if line.kind is LineKind.LINE_NUMBER:
            untouched = int(line.text) - 1 - len(new)
            new, rest = new + rest[:untouched], rest[untouched:]
            continue
        if line.kind is not LineKind.ADDED:
            assert rest.pop(0) == line.text
        if line.kind is not LineKind.REMOVED:
            new.append(line.text)
    return new + rest


@pytest.mark.parametrize("seconds", [0, 60])
def test_changed_lines_turn_the_old_text_into_the_new_even_when_time_runs_out(seconds):
    chance = random.Random(3)
    for _round in range(300):
        old = chance.choices("abcdefgh", k=chance.randrange(40))
        new = list(old)
        for _edit in range(chance.randrange(4)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(3)] = chance.choices("axy", k=chance.randrange(3))
        assert applied(old, changed_lines(old, new, seconds)) == new


def test_out_of_time_the_search_for_shared_lines_ends():
    old, new = list("1abcdefgh2"), list("3abcdefgh4")

    def removed(seconds):
        return [
            one.text for one in changed_lines(old, new, seconds) if one.kind is LineKind.REMOVED
        ]

    assert removed(60) == ["1", "2"]
    assert removed(0) == old


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"a\0", b"b", "text files only"),
        (b"a", b"a", "contents are the same"),
        (b"a\r\n", b"a\n", "line endings"),
        (b"a", b"x" * (line_diff.MAX_BYTES + 1), "up to 1 MB"),
        (b"a", b"\n" * (line_diff.MAX_LINES + 1), "20,000 lines"),
    ],
    ids=["binary", "equal", "endings", "large", "long"],
)
def test_no_changed_lines_comes_with_its_reason(old, new, reason):
    assert reason in decoding.differences(old, new).reason


def test_a_long_list_of_changed_lines_says_that_it_is_cut():
    found = decoding.differences(b"", b"line\n" * 5000)
    assert (len(found.lines), found.cut_short) == (line_diff.MAX_SHOWN_LINES, True)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_picture_is_shrunk_to_what_can_be_shown(tmp_path, suffix):
    image = decoding.picture(encoded(tmp_path, suffix, 1800, 600))
    assert (image.width(), image.height()) == (900, 300)
    assert image.pixelColor(5, 5).blue() == pytest.approx(0xCC, abs=4)


def test_a_picture_that_claims_to_be_huge_is_refused_from_its_header(tmp_path):
    data = encoded(tmp_path, "png", 8, 8)
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + data[24:29]
    huge = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    assert decoding.picture(huge) == NoPreview("No preview: the picture has over 16 megapixels.")


@pytest.mark.qt_log_ignore("libpng", extend=True)
def test_a_corrupt_picture_has_no_preview(tmp_path):
    assert "No preview" in decoding.picture(encoded(tmp_path, "png", 300, 300)[:90]).reason
    assert "No preview" in decoding.picture(b"\0\1\2 not a picture").reason


def test_a_drawing_is_shown_as_its_text():
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    assert decoding.picture(drawing.encode()) == drawing
