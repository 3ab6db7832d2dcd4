import io
import os
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import Qt

from app.domain.period import Period
from tests.gui.user import ALT, CTRL, SHIFT, loaded_cells
from tests.support.files import write_file
from tests.support.photos import photo, write_photo

JUNE = datetime(2020, 6, 1).astimezone()
Key = Qt.Key


@pytest.fixture
def album(source):
    """Newest first: six from June's first minutes, and three from May's last."""
    scene = photo(0, (160, 120))
    return [
        write_photo(
            source / ("Camera" if number < 7 else "Scans") / f"{number}.jpg",
            scene + bytes([number]),
            JUNE + timedelta(minutes=5 - number),
        )
        for number in range(9)
    ]


def open_photos(user):
    user.launch()
    user.wait(user.window.isActiveWindow)
    user.open_page("Photos")
    user.wait(lambda: user.browser.pane.rows.total)
    user.settle()
    return user.browser.pane


@pytest.mark.parametrize("backed_up_since", [True, False])
def test_a_deleted_photo_of_unknown_name_is_back_in_four_clicks(
    user, plan, back_up, album, backed_up_since
):
    back_up(plan)
    lost, contents = album[4], album[4].read_bytes()
    album[0].rename(album[0].with_name("renamed.jpg"))
    lost.unlink()
    if backed_up_since:
        back_up(plan)
    assert open_photos(user).rows.total == len(album)
    user.click("Deleted only")
    user.wait(lambda: loaded_cells(user.table) == [lost.name])
    user.see_thumbnails()
    user.click_cell(user.table, 0)
    user.click("Restore")
    user.report()
    assert (user.clicks, lost.read_bytes()) == (4, contents)


def test_photos_are_grouped_by_month_and_narrowed(user, plan, back_up, album, source):
    back_up(plan)
    pane = open_photos(user)
    titles = [section.title for section in pane.table.sections]
    assert titles == ["June 2020 · 6 photos", "May 2020 · 3 photos"]
    offered = [folder for _text, folder in pane.folder.choices[1:]]
    assert offered == [bytes(source / "Camera"), bytes(source / "Scans")]
    pane.folder.choose(*pane.folder.choices[1])
    pane.period.choose("May", Period(None, JUNE.date() - timedelta(days=1)))
    user.wait(lambda: loaded_cells(user.table) == ["6.jpg"])
    user.click("Deleted only")
    user.click("Show all photos")
    user.wait(lambda: pane.rows.total == len(album))


def test_keys_move_through_the_grid_and_select_in_reading_order(user, plan, back_up, album):
    back_up(plan)
    table = open_photos(user).table
    tops = [table.visualRect(table.model().index(row, 0)).top() for row in range(9)]
    second_line = tops.count(tops[0])
    user.click_cell(table, 0)
    for key, row in ((Key.Key_Right, 1), (Key.Key_Down, second_line + 1), (Key.Key_End, 8)):
        user.key(key)
        assert user.selected() == [f"{row}.jpg"]
    user.click_cell(table, 2)
    user.click_cell(table, 6, modifier=SHIFT)
    user.click_cell(table, 3, modifier=CTRL)
    assert user.selected() == ["2.jpg", "4.jpg", "5.jpg", "6.jpg"]
    user.click_cell(table, 7)
    user.key(Key.Key_Up, ALT)
    user.wait(lambda: user.browser.pane is user.browser.folders and user.selected() == ["7.jpg"])
    assert user.window.sidebar.pages.currentItem().text() == "Folders"


def test_a_long_folder_is_paged_as_a_grid_too(user, plan, back_up, source):
    for number in range(700):
        write_file(source / f"{number:03}.txt", b"text")
    write_file(source / "zebra.jpg", photo(0, (160, 120)))
    back_up(plan)
    user.launch_on_restore_page()
    user.select("001.txt")
    user.key(Key.Key_G, CTRL)
    assert (user.table.is_grid, user.selected()) == (True, ["001.txt"])
    user.key(Key.Key_End)
    user.wait(lambda: user.table.current() and user.thumbnails()[-1])
    user.click("Show as a list")
    assert user.selected() == ["zebra.jpg"]
    assert 700 in user.table.rows_in_view()


def test_with_the_drive_unplugged_cached_thumbnails_show(user, plan, back_up, album, tmp_path):
    back_up(plan)
    open_photos(user)
    user.see_thumbnails()
    user.window.hide()
    write_photo(album[0].with_name("new.jpg"), photo(1, (160, 120)), JUNE + timedelta(days=1))
    back_up(plan)
    drive = Path(os.fsdecode(plan.destinations[0].address))
    drive.rename(tmp_path / "unplugged")

    pane = open_photos(user)
    user.read("to see more")
    assert [bool(one) for one in user.thumbnails()] == [False] + [True] * len(album)
    user.click_cell(pane.table, 1)
    user.read("to look inside")
    user.wait(lambda: not user.browser.preview.stand_in.image.isNull())
    (tmp_path / "unplugged").rename(drive)
    user.click("Look again")
    user.see_thumbnails()
    assert pane.note.isHidden()


def test_each_backup_has_its_own_thumbnail_where_size_and_time_stayed(user, plan, back_up, source):
    for colour in ("red", "blue"):
        Image.new("RGB", (40, 30), colour).save(saved := io.BytesIO(), "BMP")
        write_photo(source / "plain.bmp", saved.getvalue(), JUNE)
        back_up(plan)
    user.launch_on_restore_page()
    user.key(Key.Key_G, CTRL)
    user.see_thumbnails()
    assert user.thumbnails()[0].pixelColor(5, 5).blue() > 200
    user.key(Key.Key_Left, ALT)
    user.wait(lambda: user.thumbnails()[0].pixelColor(5, 5).red() > 200)
