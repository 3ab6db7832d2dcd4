"""Choices that hold for Haypile as a whole."""

from app.desktop.autostart import Autostart
from app.desktop.window_sizes import Sizes, read_sizes, write_sizes
from app.domain.notices import NoticeChoices
from app.operations.shared.context import Context
from app.program import own_program


class Preferences:
    def __init__(self, context: Context):
        self._state = context.store.state
        self._autostart = Autostart(own_program())
        self._sizes_file = context.folders.state / "window.json"

    def notices(self) -> NoticeChoices:
        return self._state.notice_choices().get()

    def set_notices(self, choices: NoticeChoices) -> None:
        self._state.notice_choices().set(choices)

    def sizes(self) -> Sizes:
        return read_sizes(self._sizes_file)

    def set_sizes(self, sizes: Sizes) -> None:
        write_sizes(self._sizes_file, sizes)

    def starts_at_login(self) -> bool:
        return self._autostart.is_enabled()

    def set_start_at_login(self, enabled: bool) -> None:
        self._autostart.set_enabled(enabled)
        self._state.autostart_chosen().set(True)

    def enable_start_at_login(self) -> None:
        """The default after the first set-up. A later set-up leaves the user's choice alone."""
        if not self._state.autostart_chosen().get():
            self.set_start_at_login(True)

    def repair_start_at_login(self) -> None:
        self._autostart.update_program_path()
