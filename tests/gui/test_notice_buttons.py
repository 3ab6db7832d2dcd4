import pytest

from app.domain.notices import Notice, NoticeAction, NoticeKind
from ui.gui.application import WindowController
from ui.gui.navigation import Page
from ui.gui.tray import Tray


@pytest.mark.parametrize(
    ("action", "page"),
    [(NoticeAction.FREE_SPACE, Page.STORAGE), (NoticeAction.SHOW_FILES, Page.HISTORY)],
)
def test_a_notifications_button_opens_the_page_that_it_promises(user, bridge, plan, action, page):
    shell, tray = WindowController(bridge), Tray(bridge)
    tray.notice_followed.connect(shell.follow_notice)
    tray.act(Notice(NoticeKind.FAILED, plan, plan.destinations[0]), action)
    tray.close()
    user.wait(lambda: shell.window and bridge.idle)
    assert shell.window.isVisible()
    assert shell.window.view.current == page
