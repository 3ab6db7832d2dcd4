"""The child process: receive one task, run it, report, and leave."""

import ctypes
import logging
import os
import signal
import socket
import sys
from importlib import import_module
from multiprocessing.connection import Connection
from typing import NoReturn

from app.engine.runtime.parent import LogForwarder, ParentConnection
from app.jobs import tasks
from app.jobs.tasks import (
    Erase,
    RebuildRepository,
    RecoverChunks,
    RepairFromParity,
    ServerTask,
    UpdateParity,
)

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def main(descriptor: int, expecting: str = "") -> NoReturn:
    if expecting in ("backup", "restore", "check"):
        import_module(f"app.engine.{expecting}.run")
    inherited = socket.socket(fileno=descriptor)
    if not socket.recv_fds(inherited, 1, 1)[0]:  # Brings the lock, which stays open from now on.
        os._exit(0)
    connection = Connection(inherited.detach())
    task = connection.recv()
    parent = ParentConnection(connection)
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda *_: parent.request_stop())
    logging.basicConfig(level=logging.WARNING, handlers=[LogForwarder(parent)])
    _keep_freed_memory()
    _spare_borg_needless_imports(task)
    try:
        parent.finish(tasks.TaskResult(_run(task, parent)))
    except Exception as error:
        from app.engine.repository.failures import problem_of

        parent.finish(tasks.TaskResult(problem=problem_of(error, task)))
    sys.stdout.flush()
    # Tearing down millions of objects takes seconds, and everything of worth is closed.
    os._exit(0)


def _keep_freed_memory() -> None:
    """Chunks are megabytes large. By default glibc maps and unmaps each, at a fault a page."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 12 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_ARENA_MAX, 1)


def _spare_borg_needless_imports(task: object) -> None:
    """Its self-test runs without FUSE and pytest, but loads both if it can: a quarter second."""
    if not isinstance(task, tasks.RunBorg):
        os.environ["BORG_FUSE_IMPL"] = "none"
    sys.modules.setdefault("pytest", None)  # type: ignore[arg-type]


def _run(task: object, parent: ParentConnection) -> object:  # noqa: C901 (a table)
    """Imports only what the task needs, so that the child starts sooner."""
    match task:
        case tasks.BackUp():
            from app.engine.backup.run import back_up

            return back_up(task, parent)
        case tasks.Restore():
            from app.engine.restore.run import restore

            return restore(task, parent)
        case tasks.Check():
            from app.engine.check.run import check

            return check(task, parent)
        case tasks.RunTestRestore():
            from app.engine.check.test_restore import run_test_restore

            return run_test_restore(task, parent)
        case tasks.ReadFile():
            from app.engine.restore.read_file import read_file

            return read_file(task, parent)
        case tasks.IndexArchives():
            from app.engine.index import index

            index(task, parent)
        case tasks.ExamineRepository():
            from app.engine.examine import examine

            return examine(task, parent)
        case tasks.CreateRepository():
            from app.engine.repository.commands import create_repository

            create_repository(task)
        case ServerTask():
            from app.engine.repository.server_set_up import set_up

            return set_up(task, parent)
        case tasks.DeleteBackups():
            from app.engine.delete import delete_backups

            return delete_backups(task, parent)
        case Erase():
            from app.engine.erase.run import erase

            return erase(task, parent)
        case UpdateParity():
            from app.engine.parity.update import update_parity

            return update_parity(task, parent)
        case RepairFromParity():
            from app.engine.repair.from_parity import use_parity

            return use_parity(task, parent)
        case RecoverChunks():
            from app.engine.repair.run import refill

            return refill(task, parent)
        case RebuildRepository():
            from app.engine.repair.run import rebuild

            return rebuild(task, parent)
        case tasks.RunBorg():
            from app.engine.repository.commands import run_for_user

            return run_for_user(task)
        case tasks.CountLosses():
            from app.engine.mass_change.run import count_losses

            return count_losses(task, parent)
        case tasks.RecordWarning():
            from app.engine.mass_change.record import record_warning

            record_warning(task, parent)
        case tasks.MeasureSources():
            from app.engine.source.survey import measure

            return measure(task, parent)
        case tasks.AdviseCompression():
            from app.engine.advisor.run import advise

            return advise(task, parent)
        case tasks.CompareWithDisk():
            from app.engine.source.compare import compare_with_disk

            return compare_with_disk(task, parent)
        case tasks.ServeMount():
            from app.engine.mount.run import serve

            serve(task, parent)
        case tasks.ExportKey() | tasks.ImportKey() | tasks.ChangePassword():
            from app.engine.repository.key_management import care_for_key

            return care_for_key(task, parent)
        case tasks.DeriveLocalKey():
            from app.engine.repository.key_management import derive_local_key

            return derive_local_key(task, parent)
        case tasks.LoadPassword():
            from app.desktop import keyring

            return keyring.load(task.repository_id, may_prompt=False)
        case _:
            raise TypeError(f"unknown task {type(task)}")
    return None
