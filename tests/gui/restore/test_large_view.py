import io
import os
import signal
from datetime import UTC, datetime

import psutil
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from app.domain import decoded
from app.domain.location import Folder
from tests.gui.user import ALT, CTRL, changed_lines, handle_events
from tests.support import documents
from tests.support.files import write_file
from tests.support.photos import photo, write_photo
from ui.gui.pages.restore import preview as previews
from ui.gui.pages.restore.large_view import LargeView

Key = Qt.Key
RED, GREEN, BLUE = "#ff0000", "#00ff00", "#0000ff"


def png(colour, size=(2000, 1000)):
    Image.new("RGB", size, colour).save(saved := io.BytesIO(), "PNG", compress_level=1)
    return saved.getvalue()


def pdf(*colours):
    return documents.pdf(*(("Page", "Words", bytes.fromhex(one[1:])) for one in colours))


def colour(view):
    return view.isVisible() and not view.image.isNull() and view.image.pixelColor(3, 3).name()


def enlarge(user, name):
    user.select(name)
    user.key(Key.Key_Space)
    view = user.dialog(LargeView)
    user.wait(view.preview.hasFocus)
    return view


def close(user, key=Key.Key_Space):
    user.key(key)
    user.wait(lambda: not user.visible(LargeView, user.window))
    user.window.activateWindow()  # As a window manager would.
    user.wait(user.table.hasFocus)


@pytest.fixture
def reads(service, monkeypatch):
    """The names of the files that are read from the destination."""
    names, read = [], service.browse.read

    def noted(plan, repository_id, entry, limit):
        names.append(os.path.basename(entry.path).decode())
        return read(plan, repository_id, entry, limit)

    monkeypatch.setattr(service.browse, "read", noted)
    return names


def test_space_enlarges_and_the_arrows_move_on_through_the_list(source, plan, back_up, user, reads):
    write_file(source / "Folder/inner.txt", b"x")
    write_file(source / "a.png", png(RED))
    write_file(source / "b.png", png(GREEN))
    write_file(source / "c.png", png(BLUE)[:200])
    write_file(source / "d.pdf", pdf(RED, GREEN, BLUE))
    write_file(source / "e.txt", "".join(f"<b>Zeile {n}\r\n" for n in range(3000)).encode("utf-16"))
    back_up(plan)

    user.launch_on_restore_page()
    view = enlarge(user, "a.png")
    preview = view.preview
    user.wait(lambda: preview.picture.image.width() == preview.width() > 700)
    assert (colour(preview.picture), view.place.text()) == (RED, "2 of 6")
    user.wait(lambda: "b.png" in reads)
    user.key(Key.Key_Right)
    user.wait(lambda: colour(preview.picture) == GREEN)
    assert reads.count("b.png") == 1
    user.key(Key.Key_Plus)
    user.wait(lambda: preview.picture.image.width() > 1.5 * preview.width())
    user.key(Key.Key_Down)
    assert (view.place.text(), preview.picture.position.y() > 0.5) == ("3 of 6", True)
    user.click("Zoom out")
    view.resize(600, 500)
    user.wait(lambda: preview.picture.image.width() == preview.width() < 600)

    user.key(Key.Key_Down)
    user.read("may be damaged")
    user.key(Key.Key_Right)
    user.read("Page 1 of 3")
    user.key(Key.Key_PageDown)
    user.wait(lambda: colour(preview.picture) == GREEN)
    user.key(Key.Key_End)
    user.wait(lambda: colour(preview.picture) == BLUE)
    assert (view.page.text(), reads.count("d.pdf")) == ("Page 3 of 3", 1)

    user.key(Key.Key_Right)
    user.wait(lambda: preview.text.toPlainText().endswith("Zeile 2998\n<b>Zeile 2999"))
    assert preview.text.verticalScrollBar().value() == 0
    user.key(Key.Key_PageDown)
    assert preview.text.verticalScrollBar().value() > 0
    user.key(Key.Key_Right)
    close(user)
    assert user.selected() == ["e.txt"]

    user.wait(user.browser.preview.text.isVisible)
    for elsewhere in (user.browser.search, user.browser.preview.text):
        elsewhere.setFocus()
        user.key(Key.Key_Space)
        user.wait(user.dialog(LargeView).preview.hasFocus)
        close(user)

    enlarge(user, "a.png")
    user.key(Key.Key_Left)
    user.read("A folder")
    close(user, Key.Key_Escape)
    assert user.selected() == ["Folder"]


def test_versions_are_compared_and_one_is_restored(source, plan, back_up, user):
    first = documents.odt("Dear all", "The tap drips.")
    for day, data in enumerate((first, documents.odt("Dear all", "The tap runs.")), 1):
        letter = write_file(source / "letter.odt", data)
        picture = write_file(source / "photo.png", png((RED, GREEN)[day - 1], (40, 30)))
        for one in (letter, picture):
            os.utime(one, (day * 86_400, day * 86_400))
        back_up(plan)
    letter.write_bytes(documents.odt("Dear all", "The tap is mended."))
    picture.unlink()

    user.launch_on_restore_page()
    user.select("letter.odt")
    user.click("What changed?")
    view = user.dialog(LargeView)
    preview = view.preview
    user.wait(lambda: changed_lines(preview.diff) == ["− The tap runs.", "+ The tap is mended."])
    assert preview.diff.is_side_by_side
    user.key(Key.Key_Right)
    user.read("There is no current file")
    user.choose("Compare with", "Compare with 2 Jan")
    user.wait(lambda: (colour(preview.picture), colour(preview.newer_picture)) == (RED, GREEN))

    user.key(Key.Key_Left)
    user.wait(lambda: preview.text.toPlainText().endswith("runs."))
    user.key(Key.Key_Left, ALT)
    user.wait(lambda: preview.text.toPlainText().endswith("drips."))
    letter.unlink()
    user.key(Key.Key_R, CTRL)
    assert "letter.odt" in user.report()
    assert letter.read_bytes() == first


def test_a_change_opens_with_both_sides(source, plan, back_up, user):
    write_file(source / "a.txt", b"one\ntwo\n")
    write_file(source / "b.pdf", pdf(RED))
    write_file(source / "c.txt", b"a\n")
    back_up(plan)
    write_file(source / "a.txt", b"one\n2\n")
    write_file(source / "b.pdf", pdf(GREEN, BLUE))
    write_file(source / "c.txt", b"a\r\n")
    write_file(source / "d.txt", b"added")
    back_up(plan)

    user.launch_on_restore_page()
    user.open_page("Changes")
    user.select("a.txt")
    small = user.browser.preview.diff
    user.wait(lambda: changed_lines(small) == ["− two", "+ 2"])
    assert not small.is_side_by_side
    older = user.page.footer.choice.picks()
    enlarge(user, "a.txt")
    user.choose("Version", user.dialog(LargeView).version.itemText(0))
    assert user.page.footer.choice.picks() != older
    close(user)
    user.settle()
    assert user.page.footer.choice.picks() == older

    preview = enlarge(user, "a.txt").preview
    user.wait(lambda: changed_lines(preview.diff) == ["− two", "+ 2"])
    user.key(Key.Key_Down)
    user.wait(lambda: (colour(preview.picture), colour(preview.newer_picture)) == (RED, GREEN))
    user.click("Next page")
    user.wait(lambda: (colour(preview.picture), colour(preview.newer_picture)) == (False, BLUE))
    assert user.sees("has no such page")
    user.key(Key.Key_Down)
    user.read("Only the line endings")
    user.key(Key.Key_Down)
    user.wait(lambda: preview.text.toPlainText() == "added")


def test_large_files_wait_for_space_and_nothing_remote_is_read_ahead(
    source, plan, back_up, user, reads, monkeypatch
):
    write_file(source / "a.png", png(RED))
    write_file(source / "b.png", png(GREEN))
    write_file(source / "c.png", bytes(200_001))
    back_up(plan)
    user.launch_on_restore_page()
    monkeypatch.setattr(previews, "MAX_UNASKED_REMOTE", 1_000)
    monkeypatch.setattr(decoded, "MAX_BYTES", 200_000)
    monkeypatch.setattr(Folder, "is_remote", True)

    user.select("c.png")
    user.read("No preview: the file is larger than 200 kB.")
    user.select("a.png")
    user.read("Press Space")
    assert reads == []
    view = enlarge(user, "a.png")
    user.wait(lambda: colour(view.preview.picture) == RED)
    user.settle()
    assert reads == ["a.png"]


def test_a_decoder_that_hangs_holds_up_neither_the_window_nor_the_next_file(
    service, source, plan, back_up, user
):
    write_file(source / "a.png", png(RED, (40, 30)))
    write_file(source / "b.txt", b"next")
    back_up(plan)
    user.launch_on_restore_page()
    with service.decoders.borrow() as decoder:
        os.kill(pid := decoder.start(), signal.SIGSTOP)
    decoder._seconds = 1_000

    user.select("a.png")
    user.wait(decoder._turn.locked)
    user.wait(lambda: not service.jobs.active())
    handle_events(0.05)
    user.select("b.txt")
    user.wait(lambda: user.browser.preview.text.toPlainText() == "next")
    assert not psutil.pid_exists(pid)


def test_the_card_tells_of_a_photo(source, plan, back_up, user):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2020:08:14 11:40:00"
    Image.new("RGB", (40, 30)).save(source / "gone.jpg", exif=exif)
    write_file(source / "other.png", png(RED, (40, 30)))
    back_up(plan)
    (source / "gone.jpg").unlink()
    back_up(plan)

    user.launch_on_restore_page()
    card = user.browser.versions
    user.select("gone.jpg")
    user.wait(lambda: card.history.text().startswith("Taken 14 Aug 2020 · Deleted"))
    user.select("other.png")
    user.wait(lambda: not card.history.text())


def test_the_large_view_moves_through_the_photos_grid(source, plan, back_up, user):
    for day in (1, 2):
        write_photo(source / f"{day}.jpg", photo(day), datetime(2020, 8, day, tzinfo=UTC))
    back_up(plan)
    user.launch_on_restore_page()
    user.open_page("Photos")
    view = enlarge(user, "2.jpg")
    user.key(Key.Key_Right)
    user.wait(lambda: view.name.text() == "1.jpg" and colour(view.preview.picture))
    close(user)
    assert user.selected() == ["1.jpg"]
