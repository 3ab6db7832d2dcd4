"""The ways to a key's dialogs, which are imported only when they are opened."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from app.domain.destination import Destination
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.labels import without_mnemonics
from ui.text import formats
from ui.text.translate import _


def add_key_actions(
    menu: QMenu, parent: QWidget, bridge: Bridge, plan: Plan, destination: Destination
) -> None:
    if destination.encrypted:
        whose = (parent, bridge, plan, destination.repository_id)
        menu.addAction(_("Recovery sheet and key…"), lambda: export_key(*whose))
        menu.addAction(_("Import key…"), lambda: import_key(*whose))


def add_password_actions(menu: QMenu, parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    """For the plan as a whole. Each destination has a key, and so a sheet, of its own."""
    encrypted = [each for each in plan.destinations if each.encrypted]
    if not encrypted:
        return
    export = partial(export_key, parent, bridge, plan)
    if len(encrypted) == 1:
        menu.addAction(_("Recovery sheet and key…"), partial(export, encrypted[0].repository_id))
    else:
        each_one = menu.addMenu(_("Recovery sheet and key"))
        for each in encrypted:
            name = without_mnemonics(formats.name(each.name))
            each_one.addAction(name, partial(export, each.repository_id))
    menu.addAction(_("Change password…"), lambda: change_password(parent, bridge, plan))
    menu.addSeparator()


def export_key(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.keys.export import offer_key_export

    offer_key_export(parent, bridge, plan, repository_id)


def import_key(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, done: Action | None = None
) -> None:
    from ui.gui.dialogs.keys.importing import offer_key_import

    offer_key_import(parent, bridge, plan, repository_id, done)


def change_password(parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    from ui.gui.dialogs.keys.password import ChangePasswordDialog

    ChangePasswordDialog(parent, bridge, plan).open()
