"""Choices that hold for Haypile as a whole."""

from app.desktop.autostart import Autostart
from app.model.preferences import NoticeChoices
from app.operations.context import Context
from app.program import own_program

_NOTICES = "notices"
_LOGIN_CHOSEN = "start-at-login-chosen"


class Preferences:
    def __init__(self, context: Context):
        self._stored = context.store.preferences
        self._autostart = Autostart(own_program())

    def notices(self) -> NoticeChoices:
        return self._stored.get(_NOTICES, NoticeChoices, NoticeChoices())

    def set_notices(self, choices: NoticeChoices) -> None:
        self._stored.set(_NOTICES, choices)

    def starts_at_login(self) -> bool:
        return self._autostart.is_enabled()

    def set_start_at_login(self, enabled: bool) -> None:
        self._autostart.set_enabled(enabled)
        self._stored.set(_LOGIN_CHOSEN, True)

    def enable_start_at_login(self) -> None:
        """The default after the first set-up. A later set-up leaves the user's choice alone."""
        if not self._stored.get(_LOGIN_CHOSEN, bool, False):
            self.set_start_at_login(True)

    def keep_start_at_login_working(self) -> None:
        self._autostart.follow_program()
