"""One running Haypile for each settings folder. A second launch raises the first's window."""

import fcntl
import os
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import platformdirs
from PySide6.QtCore import QObject, QSocketNotifier, Signal

from app.domain.errors import HaypileError, Reason

_TOKEN = "XDG_ACTIVATION_TOKEN"
_LONGEST_REQUEST = 8192
_RETRY_SECONDS = 0.1


class SingleInstance(QObject):
    """A file lock decides which process is first, so a crash leaves nothing to clean up."""

    show_requested = Signal(object)
    """With the path of the file to show, which may be empty."""

    def __init__(self) -> None:
        super().__init__()
        self._held = ExitStack()
        self._listening = ExitStack()

    def claim(self, present: bool, path: bytes = b"") -> bool:
        """Whether this is the first instance. If not, `present` raises the other's window."""
        try:
            return self._claim_in(platformdirs.user_data_path("haypile"), present, path)
        except HaypileError:  # The home folder is full or read-only.
            return self._claim_in(platformdirs.user_runtime_path("haypile"), present, path)

    def _claim_in(self, place: Path, present: bool, path: bytes) -> bool:
        try:
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(place, os.O_PATH)
            self._held.callback(os.close, folder)
            lock = os.open(place / "window.lock", os.O_RDONLY | os.O_CREAT, 0o600)
            self._held.callback(os.close, lock)
            # A socket's address holds 107 bytes, and the folder's path may be longer.
            address = f"/proc/self/fd/{folder}/window.socket"
            # Whoever holds the lock and does not listen is starting or quitting.
            while not _lock(lock):
                if _notify_first_instance(address, present, path):
                    self.release()
                    return False
                time.sleep(_RETRY_SECONDS)
            self._listen(address)
        except OSError as error:
            self.release()
            raise HaypileError(
                Reason.LOCAL_STATE_UNWRITABLE, bytes(place), "", str(error)
            ) from error
        return True

    def stop_listening(self) -> None:
        """From here on a new launch waits, and takes over after `release`."""
        self._listening.close()

    def release(self) -> None:
        self.stop_listening()
        self._held.close()

    def _listen(self, address: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(address)
        self._socket = self._listening.enter_context(_new_socket())
        self._socket.bind(address)
        notifier = QSocketNotifier(self._socket.fileno(), QSocketNotifier.Type.Read, self)
        notifier.activated.connect(self._answer)
        self._listening.callback(notifier.setEnabled, False)

    def _answer(self) -> None:
        token, _, path = self._socket.recv(_LONGEST_REQUEST).partition(b"\0")
        # Wayland lets a window come forward only with the token that the launcher gave out.
        if token:
            os.environ[_TOKEN] = os.fsdecode(token)
        self.show_requested.emit(path)


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _notify_first_instance(address: str, present: bool, path: bytes) -> bool:
    with _new_socket() as sender:
        try:
            sender.connect(address)
            if present:
                sender.send(os.fsencode(os.environ.get(_TOKEN, "")) + b"\0" + path)
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        except BlockingIOError:
            pass  # Earlier requests have not been read yet.
    return True
