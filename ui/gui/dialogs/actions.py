"""What menus and banners start. The larger dialogs are imported only when they are opened."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.checks import CheckResult
from app.domain.damage import Damage
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.pickers import pick_new_file
from ui.text.translate import _


def check_now(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, full: bool = False
) -> None:
    def ended(checked: CheckResult) -> None:
        run = checked.details.run
        if run.problem:
            retry = partial(check_now, parent, bridge, plan, run.repository_id, full)
            offer_fix(parent, bridge, plan, run.repository_id, run.problem, retry)
        elif not checked.check_state.alarm and checked.damage != Damage():
            show_damage(parent, bridge, plan, run.repository_id)  # No banner shows minor findings.

    (job,) = bridge.service.checks.start(plan, repository_id, full)
    bridge.watch(parent, job, ended)


def show_damage(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.damage import DamageDialog, DamageSummary

    def load() -> DamageSummary:
        return DamageSummary.of(bridge.service.checks.damage(repository_id))

    def show(summary: DamageSummary) -> None:
        fix = partial(repair, parent, bridge, plan, repository_id)
        DamageDialog(parent, plan.at(repository_id), summary, bridge.service.now(), fix).open()

    bridge.call(parent, load, show)


def repair(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.repair import RepairDialog

    RepairDialog(parent, bridge, plan, repository_id).open()


def change_password(parent: QWidget, bridge: Bridge, plan: Plan) -> None:
    from ui.gui.dialogs.change_password import ChangePasswordDialog

    ChangePasswordDialog(parent, bridge, plan).open()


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


def confirm_mass_change(page: QWidget, bridge: Bridge, plan_id: str) -> None:
    text = _(
        "The backup from before the change is then no longer pinned, and in time it is removed "
        "like any other. Restore what you still need first."
    )

    def acknowledge() -> None:
        mass_changes = bridge.service.mass_changes
        mass_changes.record_answer(plan_id, mass_changes.acknowledge(plan_id))

    title = _("Continue removing old backups?")
    confirm(page, title, text, _("Continue"), partial(bridge.save, page, acknowledge))
