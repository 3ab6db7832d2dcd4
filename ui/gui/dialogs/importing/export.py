"""Saves a plan's settings as a file."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.widgets.pickers import pick_new_file
from ui.text.translate import _


def export_plan(parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    service = bridge.service

    def write(path: bytes) -> None:
        service.imports.export_to(path, [service.plans.get(plan.id)])

    pick_new_file(
        parent,
        _("Export the settings, without passwords"),
        f"{plan.name.replace('/', '-')}.haypile.json",
        lambda path: bridge.call(parent, partial(write, path)),
    )
