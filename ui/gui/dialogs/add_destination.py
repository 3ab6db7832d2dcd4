"""Opens the dialog that adds a destination to a plan."""

from PySide6.QtWidgets import QWidget

from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.add_destination_flow import AddDestinationFlow
from ui.gui.dialogs.fixes import export_key
from ui.gui.dialogs.steps.flow import FlowDialog
from ui.text.translate import _


def add_destination(parent: QWidget, bridge: Bridge, plan: Plan, needed: int | None) -> None:
    flow = AddDestinationFlow(bridge, export_key, plan, needed)
    FlowDialog(parent, _("Add a destination"), flow).open()
