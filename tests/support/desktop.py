"""A private desktop of real programs. Nothing starts by itself, so any part can be absent."""

import os
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jeepney import DBusAddress

from app.desktop.bus import Bus, BusError
from tests.support.waiting import wait_for

HAYPILE = str(Path(sysconfig.get_path("scripts"), "haypile"))
BUS_DAEMON = DBusAddress("/org/freedesktop/DBus", "org.freedesktop.DBus", "org.freedesktop.DBus")

_BUS = """<busconfig><type>{kind}</type><listen>{address}</listen><auth>EXTERNAL</auth>
<policy context="default"><allow user="*"/><allow own="*"/>
<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/></policy></busconfig>"""
_MOCKS = {
    "upower": "org.freedesktop.UPower",
    "networkmanager": "org.freedesktop.NetworkManager",
    "logind": "org.freedesktop.login1",
}


def call(kind, address, method, signature=None, *body):
    with Bus(kind) as bus:
        return bus.call(address, method, signature, body, timeout=60)


def has_owner(kind, name):
    with suppress(BusError):
        return call(kind, BUS_DAEMON, "NameHasOwner", "s", name)[0]
    return False


class Desktop:
    """`set_variable` puts its addresses into the environment, which every program inherits."""

    def __init__(self, set_variable):
        # Not pytest's folder: a socket's path must be short.
        self._scratch = TemporaryDirectory(prefix="desktop-")
        self.folder = Path(self._scratch.name)
        self._set = set_variable
        self._started = []
        self._logs = {}
        self._set("NO_AT_BRIDGE", "1")
        for kind in ("SESSION", "SYSTEM"):
            self._set(f"DBUS_{kind}_BUS_ADDRESS", f"unix:path={self.folder / kind}")

    def close(self):
        for process in reversed(self._started):
            self.end(process)
        self._scratch.cleanup()

    def start(self, *command, **options):
        log = self.folder / f"{len(self._started)}.log"
        with log.open("wb") as output:
            options.setdefault("stdin", subprocess.DEVNULL)
            process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        self._started.append(process)
        self._logs[process] = log
        return process

    def output(self, process):
        return self._logs[process].read_text(errors="replace")

    def outputs(self):
        return "\n".join(f"$ {each.args}\n{self.output(each)}" for each in self._started)

    def end(self, process):
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def serve(self, kind, name, *command, **options):
        """Start a program, and wait until it has its name on the bus."""
        process = self.start(*command, **options)
        wait_for(lambda: has_owner(kind, name) or process.poll() is not None)
        assert process.poll() is None, self.output(process)
        return process

    def start_bus(self, kind):
        settings = self.folder / f"{kind}.conf"
        address = os.environ[f"DBUS_{kind}_BUS_ADDRESS"]
        settings.write_text(_BUS.format(kind=kind.lower(), address=address))
        command = ("dbus-daemon", f"--config-file={settings}", "--nofork")
        return self.serve(kind, BUS_DAEMON.bus_name, *command)

    def start_screen(self):
        reading, writing = os.pipe()
        options = ("-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset")
        server = self.start("Xvfb", "-displayfd", str(writing), *options, pass_fds=[writing])
        os.close(writing)
        with open(reading) as pipe:
            number = pipe.readline().strip()
        assert number, self.output(server)
        self._set("DISPLAY", f":{number}")
        self._set("QT_QPA_PLATFORM", "xcb")
        self._set("GDK_BACKEND", "x11")

    def start_window_manager(self):
        """A new window gets the focus only by asking, so a test can tell when it has asked."""
        settings, ready = self.folder / "openbox.xml", self.folder / f"{len(self._started)}.ready"
        usual = Path("/etc/xdg/openbox/rc.xml").read_text()
        assert "<focusNew>yes" in usual
        settings.write_text(usual.replace("<focusNew>yes", "<focusNew>no"))
        # Openbox names itself on the root window early, and may miss a window that opens then.
        self.start(
            "openbox", "--sm-disable", "--config-file", settings, "--startup", f"touch {ready}"
        )
        wait_for(ready.exists)

    def start_keyring(self, password="login"):
        typed = self.folder / "login-password"
        typed.write_text(password)
        command = ("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
        control = f"--control-directory={self.folder / 'keyring'}"
        with typed.open() as keys:
            return self.serve("SESSION", "org.freedesktop.secrets", *command, control, stdin=keys)

    def start_mock(self, template):
        """For the hardware that a test machine lacks: a battery, a changing network, sleep."""
        command = ("/usr/bin/python3", "-m", "dbusmock", "--system", "--template", template)
        return self.serve("SYSTEM", _MOCKS[template], *command)

    def start_haypile(self, *arguments, **options):
        return self.start(HAYPILE, *arguments, **options)


def ask_x(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


def windows_of(process):
    """The ids of the process's windows that the window manager knows."""
    listed = ask_x("xprop", "-root", "_NET_CLIENT_LIST").partition("#")[2].replace(",", " ")
    return [
        int(window, 16)
        for window in listed.split()
        if ask_x("xprop", "-id", window, "_NET_WM_PID").split()[-1:] == [str(process.pid)]
    ]
