"""One mount from start to finish."""

import logging
import os
import time

import pyfuse3
import trio

from app.domain.errors import HaypileError, Reason
from app.domain.mount_names import MOUNT_KIND, mount_source
from app.engine.mount.chunk_cache import ChunkCache
from app.engine.mount.file_system import BackupsFileSystem
from app.engine.mount.lease import RepositoryLease
from app.engine.mount.tree import Tree
from app.engine.runtime.parent import ParentConnection
from app.jobs import locks
from app.jobs.tasks import ServeMount, TaskResult

_SECONDS_BETWEEN_LOOKS = 0.25
_TRIES_FOR_THE_CLAIM = 40


def serve(task: ServeMount, parent: ParentConnection) -> None:
    folders = task.repo.folders
    lease = RepositoryLease(task.repo)
    lease.try_password()
    contents = ChunkCache(lease)
    tree = Tree(task.repo.local.catalog, task.series)
    file_system = BackupsFileSystem(tree, contents)
    # Without allow_other, the kernel keeps everybody but the owner out, root included.
    options = {
        *("ro", "nosuid", "nodev", "noatime"),
        f"fsname={mount_source(folders.state, task.plan_id).decode()}",
        f"subtype={MOUNT_KIND.removeprefix('fuse.')}",
    }
    with locks.opened(folders.mount_claim(task.plan_id)) as claim:
        _take(claim, task.folder)
        try:
            pyfuse3.init(file_system, os.fsdecode(task.folder), options)
        except RuntimeError as error:
            raise HaypileError(Reason.MOUNT_FAILED, task.folder, detail=str(error)) from None
        parent.finish(TaskResult())
        logging.disable()  # The parent no longer reads the log.
        try:
            trio.run(_serve, task, parent, tree, lease, contents)
        finally:
            pyfuse3.close()
            tree.let_go()
            lease.release()


def _take(claim: int, folder: bytes) -> None:
    for _ in range(_TRIES_FOR_THE_CLAIM):
        if locks.try_lock(claim, exclusive=True):
            os.ftruncate(claim, 0)
            os.write(claim, b"%d" % os.getpid())
            return
        time.sleep(0.05)
    raise HaypileError(Reason.MOUNT_FAILED, folder, detail="It is already mounted")


async def _serve(
    task: ServeMount,
    parent: ParentConnection,
    tree: Tree,
    lease: RepositoryLease,
    contents: ChunkCache,
) -> None:
    async def release_when_idle() -> None:
        while not parent.stopping:
            await trio.sleep(_SECONDS_BETWEEN_LOOKS)
            tree.let_go()
            if lease.is_due():
                await trio.to_thread.run_sync(lease.release)
                contents.forget()
            if not task.detached:
                parent.listen()  # Ends the mount if the parent exits or crashes.
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(release_when_idle)
        await pyfuse3.main()
        nursery.cancel_scope.cancel()
