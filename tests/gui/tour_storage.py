"""The tour's stops on the Storage page."""

from PySide6.QtCore import Qt

from ui.text.translate import _, ngettext


def visit(user, note, note_and_close):
    page = user.open_page(_("Storage"))
    user.wait(lambda: page.feed.figures and page.feed.figures.report.need)
    note("storage")
    backups = page.backups.list
    user.click_cell(backups, backups.rows.rowCount() - 1, 1)
    backups.rows.setData(
        backups.currentIndex().siblingAtColumn(0), 2, Qt.ItemDataRole.CheckStateRole
    )
    user.click(_("Show what it added"))
    note("storage-ticked")
    user.click(ngettext("Remove {count} backup…", "Remove {count} backups…", 1))
    note_and_close("storage-question")
    user.click(_("Reset ticks"))
    user.choose(_("Which backups to keep"), _("Only the latest"))
    page.retention.rule.fields["last"].setValue(1)
    user.control(_("Use it"))
    note("storage-rule")
    user.click(_("Undo"))
    user.choose(_("Which backups to keep"), _("Fewer as they age"))
    user.settle()
