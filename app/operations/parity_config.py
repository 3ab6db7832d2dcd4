"""Finds a repository whose `config` is damaged, and which therefore looks absent or locked."""

import contextlib
import os

from app.borg.config_damage import read_config
from app.borg.parity_folder import ParityFolder
from app.desktop import drives
from app.model.plan import Destination


def damaged_config(destination: Destination) -> bytes | None:
    """Its folder, if the copy in its parity shows that. Mounts nothing."""
    if destination.server:
        return None
    folder, drive = destination.folder, destination.drive
    if drive and (top := drives.mount_point(drive.uuid)):
        folder = os.path.normpath(os.path.join(top, drive.relative_path))
    parity = ParityFolder(folder)
    with contextlib.suppress(OSError):
        is_ours = read_config(parity.config_copy() or b"").get("id") == destination.repository_id
        if is_ours and parity.has_damaged_config():
            return folder
    return None
