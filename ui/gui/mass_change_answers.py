"""What the buttons of a mass change's notification do."""

from functools import partial
from typing import TYPE_CHECKING

from app.domain.notices import NoticeAction
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.overview.mass_change import offer_to_go_on

if TYPE_CHECKING:
    from ui.gui.window import MainWindow

ANSWERS = (NoticeAction.SHOW_CHANGES, NoticeAction.RESTORE_FROM_BEFORE, NoticeAction.THAT_WAS_ME)


def answer(window: "MainWindow", bridge: Bridge, plan_id: str, action: NoticeAction) -> None:
    """The window may have only just opened, and the warning may be answered already."""

    def follow(status: PlanStatus) -> None:
        if not (change := status.mass_change):
            return
        window.show_plan(plan_id)
        window.view.set_plan(status.plan)
        if action is NoticeAction.SHOW_CHANGES:
            window.view.show_changes(change)
        elif action is NoticeAction.RESTORE_FROM_BEFORE:
            window.view.show_before(change)
        else:
            offer_to_go_on(window, bridge, plan_id)

    bridge.call(window, partial(bridge.service.status.of, plan_id), follow)
