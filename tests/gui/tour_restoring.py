"""The tour's folder that is put back as it was, and that is undone."""

import io
import shutil
from datetime import UTC, datetime, timedelta

from PIL import Image
from PySide6.QtWidgets import QAbstractButton

from tests.support import documents
from tests.support.files import write
from tests.support.photos import photo, write_photo
from ui.text.translate import _

_CHAPTERS = [f"chapter {number}.odt" for number in range(1, 8)]
_TABLES = [f"data/{name}.csv" for name in ("map", "rainfall", "soil", "sun", "wind", "yield")]


def create(home):
    thesis = home / "Documents/Thesis"
    write(thesis, {name: documents.odt(name.removesuffix(".odt").title()) for name in _CHAPTERS})
    for number, name in enumerate(_TABLES):  # Photos lists them, so they must be pictures.
        Image.open(io.BytesIO(photo(number, (160, 120)))).save(figure := io.BytesIO(), "PNG")
        write_photo(thesis / name, figure.getvalue(), datetime.now(UTC) - timedelta(days=400))


def visit(user, home, note):
    thesis = home / "Documents/Thesis"
    shutil.rmtree(thesis / "data")
    write(thesis, {"chapter 2.odt": b"Rewritten", "notes.txt": b"Ask about the map"})
    user.open_page(_("Folders"))
    user.window.show_file(bytes(thesis))
    user.wait(lambda: "Thesis" in user.page.footer.what.text())
    user.click(_("Restore folder…"))
    user.control(_("&Exactly as it was"))
    note("restore-confirmation")
    user.click(_("Show all"))
    user.control(_("Close"))
    note("restore-names")
    user.front.reject()
    user.click(_("More choices"))
    user.click(_("&Exactly as it was"))
    note("restore-choices")
    user.click(_("Restore"))
    user.control(_("Undo"), QAbstractButton)
    note("restored-exactly")
    user.close_report()
    user.page.restoring.undo_offer.action.trigger()
    user.read(_("Undo the last restore?"))
    note("undo")
    user.click(_("Undo"))
    user.report()
    note("undone")
    user.close_report()
