import os

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox

from app.domain.destination import PasswordStorage
from app.domain.events import PlansChanged
from app.domain.plan import Preset, Selection, Settings
from tests.gui.user import cells
from tests.support import PASSWORD
from tests.support.files import write
from tests.support.privileges import obey_permissions
from ui.gui.theme import Tone, icon
from ui.text import formats


@pytest.fixture
def page(user, plan, source):
    (source / "film.iso").write_bytes(bytes(3_000_000))
    (source / "node_modules").mkdir()
    (source / "node_modules" / "a.js").write_bytes(bytes(7000))
    user.launch()
    return user.open_page("Files to back up")


@pytest.fixture
def stored(user, service, plan):
    def selection():
        user.settle()
        return service.plans.get(plan.id).settings.selection

    return selection


def type_pattern(user, page, pattern):
    user.choose_from(page.own.add_menu, "A pattern…")
    user.type("Pattern", pattern, enter=True)


def test_a_preset_shows_the_size_of_what_it_matches_and_is_saved(user, page, stored):
    user.read("7 kB")
    user.read("3 MB in 2 files")
    user.click("Build output and downloaded packages")
    user.click("The trash")
    user.read("3 MB in 1 file")
    assert set(stored().presets) == {
        Preset.CACHES,
        Preset.CACHEDIR_TAG,
        Preset.SNAPSHOTS,
        Preset.BUILD_OUTPUT,
    }


def test_a_pattern_says_what_it_matches(user, page, stored):
    type_pattern(user, page, "*.iso")
    type_pattern(user, page, "*.ios")
    user.read("“*.ios” matches nothing")
    assert cells(page.own.table) == [["*.iso", "3 MB"], ["*.ios", "matches nothing"]]
    user.click("Remove selected")
    assert stored().patterns == ("*.iso",)
    user.click_row("*.iso")
    user.choose_from_context_menu(page.own.table, "Edit…")
    user.type("Pattern", " *.img ", enter=True)
    assert stored().patterns == ("*.img",)


@pytest.mark.parametrize(
    ("typed", "said"), [("- '**/Library'", "seems to be pasted"), ("[abc", "not a valid pattern")]
)
def test_a_bad_pattern_is_refused_while_it_is_typed(user, page, stored, typed, said):
    type_pattern(user, page, typed)
    assert user.sees(said)
    assert user.front.field.text() == typed
    assert stored().patterns == ()


def test_a_list_is_imported_unless_it_cannot_be_read(user, page, stored, tmp_path):
    listing = tmp_path / "excludes.txt"
    listing.write_text("*.iso\n", "utf-16")
    user.choose_from(page.own.add_menu, "A list of patterns…")
    user.pick(listing)
    user.read("such as UTF-16")
    listing.write_bytes(b"\xef\xbb\xbf# films\r\n*.iso\r\n\r\n- .Trash\r\n")
    user.choose_from(page.own.add_menu, "A list of patterns…")
    user.pick(listing)
    user.read("Imported 2 patterns")
    assert stored().patterns == ("*.iso", ".Trash")


def test_picked_and_dropped_paths_keep_their_exact_names(user, page, stored, source):
    picked, dropped = source / "[abc] 100%25 #1.txt", source / os.fsdecode(b"caf\xe9")
    picked.touch()
    dropped.touch()
    user.choose_from(page.own.add_menu, "Files…")
    user.pick(picked)
    data = QMimeData()
    data.setUrls([QUrl.fromEncoded(dropped.as_uri().encode())])
    offer = (Qt.CopyAction | Qt.MoveAction, data, Qt.LeftButton, Qt.ShiftModifier)
    QApplication.sendEvent(page.own, QDragEnterEvent(QPointF(5, 5), *offer))
    drop = QDropEvent(QPointF(5, 5), *offer)
    QApplication.sendEvent(page.own, drop)
    assert drop.dropAction() == Qt.CopyAction
    assert stored().excluded_paths == (bytes(picked), bytes(dropped))


def test_folders_are_added_and_removed_but_one_stays(user, page, stored, source, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "file").write_bytes(bytes(41_000))
    user.click("Add folder…")
    user.pick(tmp_path / "more")
    user.read("41 kB")
    row = user.control(f"Do not back up {formats.path(bytes(source))}").parent()
    user.choose_from_context_menu(row, "Do not back up")
    assert stored().sources == (bytes(tmp_path / "more"),)
    assert not user.control(f"Do not back up {tmp_path / 'more'}").isEnabled()


def test_the_size_ceiling_and_advanced_settings_are_saved(user, page, stored, service, plan):
    user.click("Advanced")
    user.click("Files larger than")
    ceiling = user.control("Largest file to back up, in megabytes")
    user.wait(ceiling.isEnabled)
    ceiling.selectAll()
    QTest.keyClicks(ceiling, "2\r")
    user.read("7 kB in 1 file")
    user.click("Other disks mounted inside these folders")
    user.choose("Compression", "None")
    QTest.keyClick(user.control("Threads", QAbstractSpinBox), Qt.Key_Up)
    user.click("Back up with plain “borg create”")
    assert (stored().max_file_size, stored().one_file_system) == (2_000_000, True)
    settings = service.plans.get(plan.id).settings
    assert (settings.compression, settings.threads, settings.stock_borg) == ("none", 1, True)
    assert user.nameless_controls() == []


def test_looking_scrolling_and_switching_plans_write_nothing(user, page, service, plan, source):
    selection = Selection((bytes(source),), presets=(), max_file_size=1_234_567)
    settings = Settings("Other", selection, compression="zstd,7", threads=3)
    service.plans.create(
        settings, [plan.destinations[0].address], PASSWORD, PasswordStorage.NOWHERE
    )
    before, events = service.plans.all(), []
    service.subscribe(events.append)
    user.click("Advanced")
    for name in ("Other", plan.name, "Other"):
        user.open_plan(name)
        for field in user.visible(QAbstractSpinBox) + user.visible(QComboBox):
            turn = (QPoint(), QPoint(0, -120), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
            QApplication.sendEvent(field, QWheelEvent(QPointF(5, 5), QPointF(5, 5), *turn))
    assert user.control("Threads", QAbstractSpinBox).value() == 3
    user.open_page("Overview")
    user.settle()
    assert service.plans.all() == before
    assert not any(isinstance(event, PlansChanged) for event in events)


def test_what_cannot_be_read_is_told_beforehand_and_can_be_excluded(
    user, page, stored, tmp_path, monkeypatch
):
    obey_permissions(monkeypatch, tmp_path)
    system = write(tmp_path / "etc", {"hosts": b"open", "shadow": b"x", "ssl/key": b"x"})
    for name in ("shadow", "ssl"):
        (system / name).chmod(0)
    user.click("Add folder…")
    user.pick(system)
    user.read("Your account cannot read 2 files or folders")
    user.click("Show files")
    user.click("Exclude them")
    locked = [str(system / "shadow"), str(system / "ssl")]
    user.wait(lambda: cells(page.own.table) == [[locked[0], "1 byte"], [locked[1], ""]])
    assert not user.sees("cannot read")
    model = page.own.table.model()
    icons = [model.index(row, 0).data(Qt.DecorationRole).pixmap(16).toImage() for row in (0, 1)]
    assert icons == [icon(name, Tone.MUTED).pixmap(16).toImage() for name in ("file", "folder")]

    (system / "shadow").unlink()
    system.chmod(0)
    user.click("The trash")
    user.read(f"Your account cannot read {system}. Change its permissions")
    assert not user.sees("Not found")
    system.chmod(0o700)
    user.click("The trash")
    user.wait(lambda: cells(page.own.table)[0] == [locked[0], "not there now"])
