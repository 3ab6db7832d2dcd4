"""Asks how much a check is to read."""

from PySide6.QtWidgets import QRadioButton, QWidget

from app.domain.plan import Plan
from app.domain.status import DestinationStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.actions import check_now
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import column
from ui.text import formats
from ui.text.translate import _

_INDENT = 24


def ask_to_check(page: QWidget, bridge: Bridge, plan: Plan, status: DestinationStatus) -> None:
    destination = status.destination
    title = _("Check the backups on “{destination}”")
    dialog = Dialog(page, title.format(destination=formats.name(destination.name)))
    quick, full = QRadioButton(_("Quick check")), QRadioButton(_("Full check"))
    part = _("Reads the next part of the data and makes a test restore, as the daily check does.")
    everything = (
        _("Reads all the data, about {size}. For a large backup, that takes hours.")
        if status.stored
        else _("Reads all the data. For a large backup, that takes hours.")
    ).format(size=formats.size(status.stored or 0))
    if destination.location.is_remote:
        everything += " " + _("All of it is downloaded, which your provider may charge for.")
    for choice, text in ((quick, part), (full, everything)):
        meaning = hint(text)
        meaning.setContentsMargins(_INDENT, 0, 0, 0)
        dialog.body.addLayout(column(choice, meaning, spacing=2))
    quick.setChecked(True)

    def start() -> None:
        check_now(page, bridge, plan, destination.repository_id, full.isChecked())

    dialog.add_button(_("Cancel"), dialog.reject)
    dialog.add_answer(_("Check"), start, primary=True)
    dialog.open()
