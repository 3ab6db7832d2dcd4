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

from app.borg import key_tasks, tasks, verify_tasks
from app.borg.erase_tasks import Erase
from app.borg.repair_tasks import Rebuild, Refill, UpdateParity, UseParity
from app.borg.server_tasks import ServerTask
from app.engine.link import Link, LogForwarder

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def main(descriptor: int, expecting: str = "") -> NoReturn:
    if expecting in ("backup", "restore", "verify"):
        import_module(f"app.engine.{expecting}.run")
    parent = socket.socket(fileno=descriptor)
    if not socket.recv_fds(parent, 1, 1)[0]:  # Brings the lock, which stays open from now on.
        os._exit(0)
    connection = Connection(parent.detach())
    task = connection.recv()
    link = Link(connection)
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda *_: link.request_stop())
    logging.basicConfig(level=logging.WARNING, handlers=[LogForwarder(link)])
    _keep_freed_memory()
    _spare_borg_needless_imports(task)
    try:
        link.finish(tasks.Finished(_run(task, link)))
    except Exception as error:
        from app.engine.failures import problem_of

        link.finish(tasks.Finished(problem=problem_of(error, task)))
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


def _run(task: object, link: Link) -> object:  # noqa: C901 (a table)
    """Imports only what the task needs, so that the child starts sooner."""
    match task:
        case tasks.BackUp():
            from app.engine.backup.run import back_up

            return back_up(task, link)
        case tasks.Restore():
            from app.engine.restore.run import restore

            return restore(task, link)
        case verify_tasks.Check():
            from app.engine.verify.run import check

            return check(task, link)
        case verify_tasks.TryRestore():
            from app.engine.verify.trial import try_restore

            return try_restore(task, link)
        case tasks.ReadFile():
            from app.engine.restore.read_file import read_file

            return read_file(task, link)
        case tasks.Index():
            from app.engine.index import index

            index(task, link)
        case tasks.Examine():
            from app.engine.examine import examine

            return examine(task, link)
        case tasks.CreateRepository():
            from app.engine.borg_commands import create_repository

            create_repository(task)
        case ServerTask():
            from app.engine.remote.set_up import set_up

            return set_up(task, link)
        case tasks.DeleteBackups():
            from app.engine.delete import delete_backups

            return delete_backups(task, link)
        case Erase():
            from app.engine.erase.run import erase

            return erase(task, link)
        case UpdateParity():
            from app.engine.parity.update import update_parity

            return update_parity(task, link)
        case UseParity():
            from app.engine.repair.from_parity import use_parity

            return use_parity(task, link)
        case Refill():
            from app.engine.repair.run import refill

            return refill(task, link)
        case Rebuild():
            from app.engine.repair.run import rebuild

            return rebuild(task, link)
        case tasks.RunBorg():
            from app.engine.borg_commands import run_for_user

            return run_for_user(task)
        case tasks.CountLosses():
            from app.engine.losses.run import count_losses

            return count_losses(task, link)
        case tasks.RecordWarning():
            from app.engine.losses.record import record_warning

            record_warning(task, link)
        case tasks.Measure():
            from app.engine.source.survey import measure

            return measure(task, link)
        case tasks.Advise():
            from app.engine.advisor.run import advise

            return advise(task, link)
        case tasks.CompareWithDisk():
            from app.engine.source.compare import compare_with_disk

            return compare_with_disk(task, link)
        case tasks.ServeMount():
            from app.engine.mount.run import serve

            serve(task, link)
        case key_tasks.ExportKey() | key_tasks.ImportKey() | key_tasks.ChangePassword():
            from app.engine.key_care import care_for_key

            return care_for_key(task, link)
        case tasks.DeriveLocalKey():
            from app.engine.key_care import derive_local_key

            return derive_local_key(task, link)
        case tasks.LoadPassword():
            from app.desktop import keyring

            return keyring.load(task.repository_id, may_prompt=False)
        case _:
            raise TypeError(f"unknown task {type(task)}")
    return None
