"""The tour's photos, and its stops among them."""

from datetime import timedelta

from tests.support.photos import photo, write_photo
from ui.text.translate import _

_TRIPS = {"Pictures/Camera": (20, 10), "Pictures/Norway": (140, 13), "Pictures/Alps": (230, 8)}
"""How many days ago each was, and its number of photos."""
DELETED = ("Pictures/Camera/IMG_4147.jpg", "Pictures/Norway/IMG_4139.jpg")


def create(home, now, size):
    number = 4152
    for folder, (days_ago, count) in _TRIPS.items():
        for hour in range(count):
            taken = (now - timedelta(days=days_ago)).replace(hour=18 - hour)
            data = photo(number, size, taken, grain=8)
            write_photo(home / folder / f"IMG_{number}.jpg", data, taken)
            number -= 1


def visit(user, home, note):
    user.open_page(_("Photos"))
    user.wait(lambda: user.browser.pane.rows.total)
    user.click_cell(user.table, 5)
    user.see_thumbnails()
    note("photos")
    user.click(_("Deleted only"))
    user.settle()
    note("photos-deleted")
    user.window.show_file(bytes(home / "Pictures/Camera/IMG_4150.jpg"))
    user.wait(lambda: user.browser.pane is user.browser.folders)
    user.click(_("Show as a grid"))
    user.see_thumbnails()
    note("restore-grid")
    user.click(_("Show as a list"))
