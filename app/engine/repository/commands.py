"""Borg's own command line, run inside the child so that it has our patches."""

import logging
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

from borg import archiver
from borg.helpers import Location, Manifest
from borg.repository import Repository

from app.domain.errors import HaypileError, Reason
from app.engine.repository import local_key, patches
from app.engine.repository.lock_owners import LockOwners
from app.engine.repository.session import LOCK_WAIT, require_same_repository, when_unlocked
from app.engine.repository.ssh_connection import connect
from app.jobs.tasks import CreateRepository, RepoSpec, RunBorg
from app.locations import ssh

log = logging.getLogger(__name__)


def run_borg(command: str, *arguments: str, borg: Any = None) -> Any:
    """Errors arrive as Borg's exceptions, and its messages go to our log."""
    borg = borg or archiver.Archiver()
    borg.lock_wait = LOCK_WAIT
    options = borg.parse_args([command, *arguments])
    options.progress |= borg.__class__ is not archiver.Archiver
    logging.getLogger("borg").json = False  # type: ignore[attr-defined]
    borg.prerun_checks(log, False)
    options.func(options)
    return borg


def run_borg_on(
    repo: RepoSpec, while_waiting: Callable[[], None], *arguments: str, borg: Any = None
) -> None:
    """Waits for the repository's lock, and reaches a server through our own connection."""
    archiver.RemoteRepository = lambda _, exclusive, **__: connect(repo, while_waiting, exclusive)
    when_unlocked(lambda: run_borg(*arguments, borg=borg), while_waiting)


def archive_argument(repo: RepoSpec, name: str) -> str:
    """The slash keeps a colon at the end of the folder's name apart from the two that follow."""
    return f"{os.fsdecode(repo.address)}{'' if repo.server else '/'}::{name}"


def create_repository(task: CreateRepository) -> None:
    """It is built in a subfolder of its place. Borg must not take the move for a relocation."""
    patches.apply(task.password)
    place = os.fsdecode(os.path.dirname(task.folder))
    Location.canonical_path = lambda _: place
    mode = "none" if task.password is None else "repokey"
    run_borg("init", f"--encryption={mode}", "--", os.fsdecode(task.folder))
    if task.password is not None:
        with Repository(os.fsdecode(task.folder), lock=False) as repository:
            _, key = Manifest.load(repository, Manifest.NO_OPERATION_CHECK)
            local_key.remember(task.folders, repository.id_str, task.password, key)


def run_for_user(task: RunBorg) -> int:
    patches.apply(task.repo.password)
    require_same_repository(task.repo)
    os.environ["BORG_REPO"] = os.fsdecode(task.repo.address)
    logging.getLogger().handlers.clear()
    sys.argv = ["borg", *_server_options(task.repo), *task.arguments]
    with LockOwners(task.repo.folders.lock(task.repo.id)).recorded():
        try:
            archiver.main()
        except SystemExit as ending:
            return int(ending.code or 0)
    raise HaypileError(Reason.UNEXPECTED, detail="Borg's main() returned")


def _server_options(repo: RepoSpec) -> list[str]:
    if not (server := repo.server):
        return []
    options = [f"--rsh={shlex.join(ssh.program(server, repo.folders))}"]
    if server.remote_borg:
        options.append(f"--remote-path={server.remote_borg}")
    if server.upload_limit:
        options.append(f"--upload-ratelimit={max(1, server.upload_limit // 1024)}")
    return options
