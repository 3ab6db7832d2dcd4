"""Signs in to a cloud that a recovered plan names. Nothing is contacted before “Connect”."""

from PySide6.QtCore import Signal

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.location import Cloud
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import export_key
from ui.gui.dialogs.steps.flow import Flow
from ui.gui.dialogs.steps.step import Goal, Step
from ui.gui.widgets.dialog import show_problem
from ui.text.translate import _


class FormerCloudFlow(Flow):
    reached = Signal(object)
    """With the location, which has its secret."""

    def __init__(self, bridge: Bridge, former: Destination) -> None:
        super().__init__(bridge, export_key)
        self._former = former
        assert isinstance(former.location, Cloud)
        step = self._ask_cloud(Goal.RESTORE, former.location)
        step.heading = _("Sign in")
        step.form.ask_for_login()

    def _caption(self) -> str:
        return _("This address was read from the backup. Continue only if it is yours.")

    def _go_on(self, step: Step) -> None:
        found = self._chosen.inspection
        assert found
        if found.repository_id == self._former.repository_id:
            self.reached.emit(found.location)
            self.finished.emit(None)
        else:
            show_problem(self, Problem(Reason.DESTINATION_OTHER, found.address))
