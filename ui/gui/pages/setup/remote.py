"""The step that follows "A server"."""

from app.domain.errors import HaypileError
from app.domain.location import Inspection, Server
from ui.gui.bridge import Bridge
from ui.gui.pages.setup.server import ServerForm
from ui.gui.pages.setup.step import Aim, PlaceStep
from ui.gui.widgets.layout import STRETCH, add_to
from ui.text.translate import _


class ServerStep(PlaceStep):
    def __init__(self, bridge: Bridge, aim: Aim, known: Server | None = None) -> None:
        """The `known` server's settings can be changed without reaching it."""
        super().__init__(aim)
        self._known = known
        self.heading = _("Edit the server") if known else _("Which server?")
        self.form = ServerForm(bridge, known, restoring=aim.finds_backups)
        add_to(self.body, self.banners, self.form, STRETCH)
        self.setFocusProxy(self.form)
        self.form.changed.connect(self._show)
        self.form.passed.connect(self._passed)
        self._show()

    def look_then_submit(self) -> None:
        self.form.test()

    def _passed(self, _place: Inspection) -> None:
        self._show()
        if not self._about_backups_here():
            self.submitted.emit()

    def _typed(self) -> Server | None:
        try:
            return self.form.server()
        except HaypileError:
            return None

    def _show(self) -> None:
        self.place, typed = self.form.place, self._typed()
        stays = typed and self._known and typed.is_same_place(self._known)
        self.location = typed if self.place or stays else None
        self.ready = bool(self.location) or self.form.can_test
        self.verb = self._verb() if self.location else _("Connect")
        self.banners.say(self._about_backups_here())
        self.changed.emit()
