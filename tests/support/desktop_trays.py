"""The two kinds of tray: trayer for XEmbed, and Xfce's panel for StatusNotifier."""

import glob
from pathlib import Path

from jeepney import DBusAddress

from tests.support.desktop import ask_x, call, has_owner
from tests.support.waiting import wait_for

WATCHER = DBusAddress(
    "/StatusNotifierWatcher", "org.kde.StatusNotifierWatcher", "org.kde.StatusNotifierWatcher"
)
_PANEL = """<channel name="xfce4-panel" version="1.0">
<property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/>
 <property name="panel-1" type="empty">
  <property name="position" type="string" value="p=6;x=0;y=0"/>
  <property name="size" type="uint" value="32"/>
  <property name="length" type="uint" value="20"/>
  <property name="position-locked" type="bool" value="true"/>
  <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
 </property></property>
<property name="plugins" type="empty">
 <property name="plugin-1" type="string" value="systray"/></property></channel>"""


def click_first_icon(button=1):
    ask_x("xdotool", "mousemove", "14", "14", "click", str(button))


class XEmbedTray:
    def __init__(self, desktop):
        place = ("--edge", "top", "--align", "left", "--widthtype", "pixel", "--width", "100")
        self.process = desktop.start("trayer", *place, "--height", "32")
        wait_for(self._window)

    def has_icon(self):
        return "haypile" in ask_x("xwininfo", "-tree", "-id", self._window()).lower()

    def _window(self):
        return ask_x("xdotool", "search", "--onlyvisible", "--class", "trayer").strip()


class StatusNotifierTray:
    """Reads the icon and drives its menu over the bus, as the panel itself does."""

    def __init__(self, desktop):
        # The tray of a panel that was ended is a process of its own, and goes a little later.
        wait_for(lambda: not has_owner("SESSION", WATCHER.bus_name))
        settings = Path.home() / ".config/xfce4/xfconf/xfce-perchannel-xml"
        settings.mkdir(parents=True, exist_ok=True)
        (settings / "xfce4-panel.xml").write_text(_PANEL)
        (xfconfd,) = glob.glob("/usr/lib/*/xfce4/xfconf/xfconfd")
        if not has_owner("SESSION", "org.xfce.Xfconf"):
            desktop.serve("SESSION", "org.xfce.Xfconf", xfconfd)
        command = ("xfce4-panel", "--disable-wm-check", "--sm-client-disable")
        self.process = desktop.serve("SESSION", WATCHER.bus_name, *command)

    def has_icon(self):
        return bool(self._items())

    def tooltip(self):
        return self._property("ToolTip")[2]

    def pixels(self):
        return self._property("IconPixmap")[0][2]

    def menu(self):
        """The visible entries' ids by their labels, in order."""
        _revision, (_id, _top, children) = call(
            "SESSION", self._menu(), "GetLayout", "iias", 0, -1, []
        )
        return {
            facts["label"][1]: number
            for _signature, (number, facts, _below) in children
            if "label" in facts and facts.get("visible", ("b", True))[1]
        }

    def choose(self, label):
        number = wait_for(lambda: self.menu().get(label))
        call("SESSION", self._menu(), "Event", "isvu", number, "clicked", ("s", ""), 0)

    def _items(self):
        return _get(WATCHER, "RegisteredStatusNotifierItems")

    def _item(self):
        name, _slash, path = wait_for(self._items)[-1].partition("/")
        return DBusAddress(f"/{path or 'StatusNotifierItem'}", name, "org.kde.StatusNotifierItem")

    def _property(self, name):
        return _get(self._item(), name)

    def _menu(self):
        return DBusAddress(self._property("Menu"), self._item().bus_name, "com.canonical.dbusmenu")


def _get(address, name):
    properties = address.with_interface("org.freedesktop.DBus.Properties")
    return call("SESSION", properties, "Get", "ss", address.interface, name)[0][1]
