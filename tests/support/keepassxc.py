"""The real KeePassXC as the Secret Service. All but the switch that enables that is by default."""

import base64
import subprocess
import time
import uuid

from jeepney import DBusAddress

from app.desktop import keyring
from app.domain.keys import KeyringState
from tests.support.desktop import ask_x, call, has_owner
from tests.support.waiting import wait_for

_NAME = "org.freedesktop.secrets"
_SECONDS_BEFORE_PRESSING_AGAIN = 10
_GROUP = uuid.UUID(int=1)
_DATABASE = f"""<KeePassFile><Meta><CustomData><Item><Key>FDO_SECRETS_EXPOSED_GROUP</Key>
<Value>{{{_GROUP}}}</Value></Item></CustomData></Meta><Root><Group>
<UUID>{base64.b64encode(_GROUP.bytes).decode()}</UUID><Name>Root</Name></Group></Root>
</KeePassFile>"""


class KeePassXC:
    """Needs the desktop's session bus, screen and window manager."""

    def __init__(self, desktop):
        self._desktop, folder = desktop, desktop.folder
        self._database, self._key = folder / "passwords.kdbx", folder / "passwords.key"
        self.process = None
        (folder / "passwords.xml").write_text(_DATABASE)
        self._key.write_text("a key file")
        options = ("-q", "-t", "100", "--set-key-file", self._key)
        command = ("keepassxc-cli", "import", *options, folder / "passwords.xml", self._database)
        subprocess.run(command, check=True)

    def start(self, confirms=True):
        """`confirms` is "Confirm when passwords are retrieved by clients"."""
        folder = self._desktop.folder
        self.stop()
        (folder / "keepassxc.ini").write_text(
            "[General]\nSingleInstance=false\n[FdoSecrets]\nEnabled=true\n"
            + ("" if confirms else "ConfirmAccessItem=false\n")
        )
        (folder / "no-password").write_text("\n")
        options = ("--config", folder / "keepassxc.ini", "--keyfile", self._key, "--pw-stdin")
        with (folder / "no-password").open() as keys:
            command = ("keepassxc", *options, self._database)
            self.process = self._desktop.serve("SESSION", _NAME, *command, stdin=keys)
        wait_for(lambda: keyring.state() is KeyringState.READY)

    def stop(self):
        """Asked to quit, it may first ask a question."""
        if self.process:
            self.process.kill()
            wait_for(lambda: not has_owner("SESSION", _NAME))

    def saved(self):
        """The database as it is on the disk, in CSV."""
        options = ("-q", "--no-password", "-k", self._key, "-f", "csv")
        return ask_x("keepassxc-cli", "export", *options, self._database)

    def lock(self):
        window = DBusAddress(
            "/keepassxc", "org.keepassxc.KeePassXC.MainWindow", "org.keepassxc.KeePassXC.MainWindow"
        )
        call("SESSION", window, "lockAllDatabases")
        wait_for(lambda: keyring.state() is KeyringState.LOCKED)

    def dialogs(self):
        titles = "Access Request|Unlock Database|recycle bin|Delete entry"
        return ask_x("xdotool", "search", "--onlyvisible", "--name", titles).split()

    def answer(self, key):
        dialog = wait_for(self.dialogs)[0]

        def is_answered():
            # A dialog that has only just appeared can lose the key.
            ask_x("xdotool", "windowactivate", "--sync", dialog, "key", key)
            again = time.monotonic() + _SECONDS_BEFORE_PRESSING_AGAIN
            wait_for(lambda: dialog not in self.dialogs() or time.monotonic() > again)
            return dialog not in self.dialogs()

        wait_for(is_answered)
