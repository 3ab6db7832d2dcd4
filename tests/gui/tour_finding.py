"""The tour's stops at the date picker and the search's own dates."""

from PySide6.QtWidgets import QApplication

from ui.text.translate import _


def visit(user, note, note_and_close):
    user.open_page(_("Folders"))
    user.click(_("Go to a date"))
    picker = user.wait(QApplication.activePopupWidget)
    note("date-picker")
    picker.close()
    user.type(_("Search all backups"), "*.jpg")
    user.click(_("Period"))
    user.choose_from(menu := user.wait(QApplication.activePopupWidget), _("Choose dates…"))
    menu.close()
    note_and_close("choose-dates")
    user.browser.search.clear()
