"""The step that asks how a NAS or another computer is reached."""

from functools import partial

from PySide6.QtCore import Signal

from app.domain.cloud_forms import Form
from ui.gui.dialogs.steps.step import Step
from ui.gui.dialogs.steps.where import DestinationButton
from ui.gui.widgets.layout import STRETCH, add_to
from ui.text.translate import _

_WAYS = (
    (Form.SMB, "network", _("A Windows share"), _("Nearly every NAS offers one")),
    (Form.SFTP, "terminal", _("SFTP"), _("Any machine that you reach over SSH")),
    (Form.WEBDAV, "globe", _("WebDAV"), _("An address that begins with https://")),
)


class NasStep(Step):
    form_wanted = Signal(object)
    server_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.heading = _("How do you reach it?")
        choices = []
        for form, icon_name, name, meaning in _WAYS:
            choices.append(DestinationButton(icon_name, partial(self.form_wanted.emit, form)))
            choices[-1].say(name, meaning)
        borg = DestinationButton("server", self.server_wanted.emit)
        borg.say(_("A server with Borg"), _("Over SSH, such as BorgBase, Hetzner or your own"))
        add_to(self.body, *choices, borg, STRETCH)
        self.setFocusProxy(choices[0])
