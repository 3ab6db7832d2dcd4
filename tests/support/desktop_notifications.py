"""dunst, a real notification server, and what it has shown."""

import re
from dataclasses import dataclass

from jeepney import DBusAddress

from app.desktop.bus import Bus
from tests.support.desktop import call
from tests.support.waiting import wait_for

SERVICE = "org.freedesktop.Notifications"
_CONTROL = DBusAddress("/org/freedesktop/Notifications", SERVICE, "org.dunstproject.cmd0")
_SETTINGS = """[global]
markup = {markup}
force_xwayland = true
stack_duplicates = false
dmenu = grep -F -f {wanted}
[urgency_normal]
timeout = 0
"""
_PRINTED = re.compile(r"summary: '(.*?)'\n\tbody: '(.*?)'\n.*?actions:(.*?)script_count", re.S)


@dataclass
class Shown:
    title: str
    body: str
    buttons: set[str]


class Dunst:
    def __init__(self, desktop, markup="full"):
        self._desktop = desktop
        self._wanted = desktop.folder / "wanted-button"
        settings = desktop.folder / "dunstrc"
        settings.write_text(_SETTINGS.format(markup=markup, wanted=self._wanted))
        command = ("stdbuf", "-oL", "dunst", "-print", "-config", settings)
        self.process = desktop.serve("SESSION", SERVICE, *command)

    def shown(self):
        """Every notification so far, oldest first."""
        return [
            Shown(title, body, set(re.findall(r'": "(.*)"', actions)))
            for title, body, actions in _PRINTED.findall(self._desktop.output(self.process))
        ]

    def titles(self):
        return [each.title for each in self.shown()]

    def wait_for(self, words):
        return wait_for(lambda: [each for each in self.shown() if words in each.title])[-1]

    def on_screen(self):
        with Bus("SESSION") as bus:
            return bus.get(_CONTROL, "displayedLength")

    def dismiss(self):
        call("SESSION", _CONTROL, "NotificationCloseAll")

    def press(self, button):
        """dunst lists the buttons in a menu program, which here picks the wanted line."""
        wait_for(self.on_screen)
        self._wanted.write_text(f"#{button}")
        call("SESSION", _CONTROL, "ContextMenuCall")
