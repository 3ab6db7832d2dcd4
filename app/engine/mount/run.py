"""One mount from start to finish."""

import logging
import os
import time

import pyfuse3
import trio

from app.borg import locks
from app.borg.tasks import Finished, ServeMount
from app.engine.link import Link
from app.engine.mount.contents import Contents
from app.engine.mount.file_system import BackupsFileSystem
from app.engine.mount.lease import Lease
from app.engine.mount.tree import Tree
from app.errors import HaypileError, Reason
from app.rules.mount_names import MOUNT_KIND, mount_source

_SECONDS_BETWEEN_LOOKS = 0.25
_TRIES_FOR_THE_CLAIM = 40


def serve(task: ServeMount, link: Link) -> None:
    folders = task.repo.folders
    lease = Lease(task.repo)
    lease.try_password()
    contents = Contents(lease)
    file_system = BackupsFileSystem(Tree(task.repo.local.catalog, task.series), contents)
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
        link.finish(Finished())
        logging.disable()  # Nobody listens any more.
        try:
            trio.run(_serve, task, link, lease, contents)
        finally:
            pyfuse3.close()
            lease.let_go()


def _take(claim: int, folder: bytes) -> None:
    for _ in range(_TRIES_FOR_THE_CLAIM):
        if locks.try_lock(claim, exclusive=True):
            os.ftruncate(claim, 0)
            os.write(claim, b"%d" % os.getpid())
            return
        time.sleep(0.05)
    raise HaypileError(Reason.MOUNT_FAILED, folder, detail="It is already mounted")


async def _serve(task: ServeMount, link: Link, lease: Lease, contents: Contents) -> None:
    async def keep_house() -> None:
        while not link.stopping:
            await trio.sleep(_SECONDS_BETWEEN_LOOKS)
            if lease.is_due():
                await trio.to_thread.run_sync(lease.let_go)
                contents.forget()
            if not task.detached:
                link.listen()  # It ends with the window, even if that crashes.
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(keep_house)
        await pyfuse3.main()
        nursery.cancel_scope.cancel()
