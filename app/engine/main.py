"""The engine's entry point: receive one task, run its handler, send the result, and exit."""

import ctypes
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from multiprocessing.connection import Connection
from typing import NoReturn

from app.domain.errors import HaypileError, Problem, Reason
from app.engine.runtime.parent import LogForwarder, ParentConnection
from app.jobs import tasks
from app.shortages import (
    guard_thread_starts,
    memory_for_reporting,
    problem_of_exception,
    shortage_behind,
)

HANDLERS: dict[type, str] = {
    tasks.BackUp: "backup.run:back_up",
    tasks.DeleteBackups: "delete:delete_backups",
    tasks.MeasureBackups: "storage.holdings:measure",
    tasks.EstimateBackup: "storage.need:estimate",
    tasks.CountLosses: "mass_change.run:count_losses",
    tasks.RecordMassChange: "mass_change.record:record_mass_change",
    tasks.Restore: "restore.run:restore",
    tasks.FindAdded: "restore.added:find_added",
    tasks.UndoRestore: "restore.undo:undo",
    tasks.ReadFile: "restore.read_file:read_file",
    tasks.MakeThumbnails: "restore.thumbnails:make_thumbnails",
    tasks.ServeMount: "mount.run:serve",
    tasks.IndexArchives: "index:index",
    tasks.Check: "check.run:check",
    tasks.RunTestRestore: "check.test_restore:run_test_restore",
    tasks.UpdateParity: "parity.update:update_parity",
    tasks.RepairFromParity: "repair.from_parity:repair_from_parity",
    tasks.RecoverChunks: "repair.run:recover_chunks",
    tasks.RebuildRepository: "repair.run:rebuild",
    tasks.Erase: "erase.run:erase",
    tasks.MeasureSources: "source.survey:measure",
    tasks.FindUnreadable: "source.unreadable:find_unreadable",
    tasks.CompareWithDisk: "source.compare:compare_with_disk",
    tasks.AdviseCompression: "advisor.run:advise",
    tasks.FindRepository: "set_up:find",
    tasks.ReserveRepository: "set_up:reserve",
    tasks.InitialiseRepository: "set_up:initialise",
    tasks.TryWriting: "repository.cloud.set_up:try_writing",
    tasks.ListRemotes: "repository.cloud.remote:list_remotes",
    tasks.ExamineRepository: "set_up:examine",
    tasks.AcceptOlderCopy: "set_up:accept_older_copy",
    tasks.BreakForeignLock: "set_up:break_foreign_lock",
    tasks.RunBorg: "repository.terminal:run_on_terminal",
    tasks.ExportKey: "repository.key_management:export_key",
    tasks.ImportKey: "repository.key_management:import_key",
    tasks.RebuildConfig: "repository.config:rebuild_config",
    tasks.ChangePassword: "repository.key_management:change_password",
    tasks.DeriveLocalKey: "repository.key_management:derive_local_key",
    tasks.LoadPassword: "main:load_password",
}
"""Each handler takes the task and the parent. They are strings, so that only one is imported."""

_SELECT_LIMIT = 1024
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def main(descriptor: int, expecting: str = "") -> NoReturn:
    """`expecting` names the module to load while the parent is still starting."""
    if any(handler.startswith(f"{expecting}:") for handler in HANDLERS.values()):
        import_module(f"app.engine.{expecting}")
    inherited = socket.socket(fileno=descriptor)
    if not socket.recv_fds(inherited, 1, 1)[0]:  # Also receives the lock, which stays open.
        os._exit(0)
    connection = Connection(inherited.detach())
    task = connection.recv()
    parent = ParentConnection(connection)
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda *_: parent.request_stop())
    logging.basicConfig(level=logging.WARNING, handlers=[LogForwarder(parent)])
    _keep_freed_memory()
    _spare_borg_needless_imports(task)
    _allow_many_files()
    guard_thread_starts()
    try:
        with memory_for_reporting():
            result = tasks.TaskResult(handler_for(type(task))(task, parent))
    except Exception as error:
        result = tasks.TaskResult(problem=_problem_of(error, task))
    sys.stdout.flush()
    parent.finish(result)
    # Tearing down millions of objects takes seconds, and everything important is closed.
    os._exit(0)


def _keep_freed_memory() -> None:
    """Chunks are megabytes large. By default glibc maps and unmaps each, causing page faults."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 12 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_ARENA_MAX, 1)


def _allow_many_files() -> None:
    """Up to what `select`, which Borg uses, can watch."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _SELECT_LIMIT)), hard))


def _spare_borg_needless_imports(task: object) -> None:
    """Borg's self-test imports FUSE and pytest if it can, which wastes a quarter of a second."""
    if not isinstance(task, tasks.RunBorg):
        os.environ["BORG_FUSE_IMPL"] = "none"
    sys.modules.setdefault("pytest", None)  # type: ignore[arg-type]


def handler_for(kind: type) -> Callable[[object, ParentConnection], object]:
    module, function = HANDLERS[kind].split(":")
    return getattr(import_module(f"app.engine.{module}"), function)  # type: ignore[no-any-return]


def load_password(task: tasks.LoadPassword, parent: ParentConnection) -> str | None:
    from app.desktop import keyring

    return keyring.load(task.repository_id, may_prompt=False)


def _problem_of(error: Exception, task: object) -> Problem:
    repo = task.repo if isinstance(task, tasks.RepositoryTask) else None
    if problem := shortage_behind(error):
        return problem
    if isinstance(error, HaypileError):
        is_busy = error.reason is Reason.DESTINATION_BUSY
        return replace(error.problem, path=repo.address) if repo and is_busy else error.problem
    if repo:
        from app.engine.repository.kinds import repository_for

        if problem := repository_for(repo).explain(error):
            return problem
    return problem_of_exception(error)
