import pytest

from app.domain.notices import Notice, NoticeAction, NoticeKind
from ui.gui.application import WindowController
from ui.gui.plan_view import Tab
from ui.gui.tray import Tray


@pytest.mark.parametrize(
    ("action", "tab"),
    [(NoticeAction.FREE_SPACE, Tab.SCHEDULE), (NoticeAction.SHOW_FILES, Tab.HISTORY)],
)
def test_a_notifications_button_opens_the_page_that_it_promises(user, bridge, plan, action, tab):
    shell, tray = WindowController(bridge), Tray(bridge)
    tray.notice_followed.connect(shell.follow_notice)
    tray.act(Notice(NoticeKind.FAILED, plan, plan.destinations[0]), action)
    tray.close()
    user.wait(lambda: shell.window and bridge.idle)
    assert shell.window.isVisible()
    assert shell.window.view.tabs.currentIndex() == tab
