"""Opening backups as a file system, and closing them again."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from app.desktop.file_manager import FileManager
from app.desktop.folders import private_folder
from app.desktop.mount_table import MountTable
from app.domain.backup import Backup, Entry, Mount
from app.domain.errors import HaypileError, Reason
from app.domain.events import MountsChanged
from app.domain.mount_names import MOUNT_KIND, mount_source
from app.domain.plan import Plan
from app.jobs import locks
from app.jobs.process import EngineProcess
from app.jobs.tasks import ServeMount
from app.operations.shared.catalogs import series_for
from app.operations.shared.operation import Operation

_SECONDS_TO_END = 10


@dataclass
class Mounts(Operation):
    def __post_init__(self) -> None:
        self._guard = threading.RLock()
        self._watchers: dict[str, threading.Thread] = {}
        self._is_detached: dict[str, bool] = {}

    def current(self) -> list[Mount]:
        """Lists our mounts, and unmounts any whose process has died."""
        prefix = mount_source(self._context.folders.state, "")
        found = []
        for entry in MountTable().entries.values():
            if entry.kind == MOUNT_KIND and entry.source.startswith(prefix):
                mount = Mount(entry.source[len(prefix) :].decode(), entry.folder)
                if self._is_served(mount.plan_id):
                    found.append(mount)
                else:
                    with contextlib.suppress(HaypileError):
                        self._unmount_folder(mount.folder)
        return found

    def mount(
        self, plan: Plan, repository_id: str, folder: bytes | None = None, detached: bool = False
    ) -> Mount:
        """A plan has at most one mount. A detached mount outlives this process."""
        with self._guard:
            shown = self._context.store.state.mounted_repository(plan.id)
            if mount := self._find(plan.id):
                is_there = folder is None or os.path.realpath(folder) == mount.folder
                if is_there and shown.get() == repository_id:
                    return mount
                self.unmount(plan.id)
            self._join_watcher(plan.id)  # That of a dead mount would remove the new one's folder.
            if not shutil.which("fusermount3") or not os.path.exists("/dev/fuse"):
                raise HaypileError(Reason.FUSE_MISSING, subject="fuse3")
            repo = self._access.repo(plan.at(repository_id))
            mount = Mount(plan.id, self._prepare(folder or self._default_folder(plan)))
            shown.set(repository_id)
            engine = EngineProcess(
                ServeMount(repo, plan.id, series_for(plan), mount.folder, detached)
            )
            try:
                engine.result()
            except BaseException:
                engine.reap()
                self._remove_own_folder(mount.folder)
                raise
            watcher = threading.Thread(target=self._watch, args=(engine, mount), daemon=True)
            watcher.start()
            self._watchers[plan.id], self._is_detached[plan.id] = watcher, detached
        self._context.publish(MountsChanged())
        return mount

    def open(self, plan: Plan, repository_id: str, backup: Backup, folder: bytes) -> Mount:
        """Mount, and show that folder of that backup in the file manager."""
        path = self.path_in(plan, repository_id, backup, folder)
        while not os.path.isdir(path):  # The folder in view may be one that was deleted.
            path = os.path.dirname(path)
        FileManager().open(path)
        return self.mount(plan, repository_id)

    def path_in(self, plan: Plan, repository_id: str, backup: Backup, path: bytes) -> bytes:
        """Mounts the backups, and returns where that path of that backup appears."""
        top = self.mount(plan, repository_id).folder
        try:
            name = os.readlink(os.path.join(top, backup.id.encode()))
        except FileNotFoundError:
            raise HaypileError(Reason.BACKUP_UNKNOWN, subject=backup.name) from None
        except OSError as error:
            raise HaypileError(Reason.MOUNT_FAILED, top, detail=error.strerror or "") from None
        return os.path.normpath(os.path.join(top, name) + path)

    def paths_once_mounted(
        self, plan: Plan, repository_id: str, entries: Iterable[Entry]
    ) -> list[bytes]:
        """Where `mount` will show these entries. Raises if the drive or the password is missing,
        which a mount that is already there would tell only when it is read."""
        self._access.repo(plan.at(repository_id))
        mount = self._find(plan.id)
        if mount and self._context.store.state.mounted_repository(plan.id).get() == repository_id:
            top = mount.folder
        else:
            top = os.path.realpath(self._default_folder(plan))
        return [b"%b/%b%b" % (top, one.backup.id.encode(), one.path) for one in entries]

    def unmount(self, plan_id: str) -> None:
        """Works even while a program has a file open in the mount."""
        with self._guard:
            if mount := self._find(plan_id):
                self._unmount_folder(mount.folder)
                with contextlib.suppress(OSError, ValueError):
                    if self._is_served(plan_id):
                        os.kill(int(self._claim(plan_id).read_text()), signal.SIGTERM)
                deadline = time.monotonic() + _SECONDS_TO_END
                while self._is_served(plan_id) and time.monotonic() < deadline:
                    time.sleep(0.02)
            self._join_watcher(plan_id)
        self._context.publish(MountsChanged())

    def close(self) -> None:
        for plan_id, watcher in list(self._watchers.items()):
            if watcher.is_alive() and not self._is_detached[plan_id]:
                with contextlib.suppress(HaypileError):
                    self.unmount(plan_id)

    def _join_watcher(self, plan_id: str) -> None:
        if watcher := self._watchers.pop(plan_id, None):
            watcher.join(_SECONDS_TO_END)

    def _find(self, plan_id: str) -> Mount | None:
        return next((mount for mount in self.current() if mount.plan_id == plan_id), None)

    def _claim(self, plan_id: str) -> Path:
        return self._context.folders.mount_claim(plan_id)

    def _is_served(self, plan_id: str) -> bool:
        return not locks.is_free(self._claim(plan_id), exclusive=False)

    def _default_folder(self, plan: Plan) -> bytes:
        name = plan.name.replace("/", "-").lstrip(".").encode()[:200] or plan.id.encode()
        return os.path.join(os.fsencode(private_folder(self._context.folders.mounts)), name)

    def _prepare(self, folder: bytes) -> bytes:
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
            if os.listdir(folder):
                raise HaypileError(Reason.MOUNT_FOLDER_UNUSABLE, folder, detail="Not empty")
        except OSError as error:
            detail = error.strerror or ""
            raise HaypileError(Reason.MOUNT_FOLDER_UNUSABLE, folder, detail=detail) from None
        return os.path.realpath(folder)

    def _watch(self, engine: EngineProcess[None], mount: Mount) -> None:
        engine.wait()
        engine.reap()
        self.current()
        self._remove_own_folder(mount.folder)
        self._context.publish(MountsChanged())

    def _unmount_folder(self, folder: bytes) -> None:
        try:
            done = subprocess.run([b"fusermount3", b"-uz", b"--", folder], capture_output=True)
        except OSError as error:
            raise HaypileError(Reason.FUSE_MISSING, subject="fuse3", detail=str(error)) from None
        if done.returncode and folder in MountTable().entries:
            raise HaypileError(
                Reason.UNMOUNT_FAILED, folder, detail=done.stderr.decode(errors="replace")
            )
        self._remove_own_folder(folder)

    def _remove_own_folder(self, folder: bytes) -> None:
        if os.path.dirname(folder) == os.fsencode(self._context.folders.mounts.resolve()):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
