"""Finds a repository whose `config` is damaged, and which therefore looks absent or locked."""

import contextlib

from app.desktop import drives
from app.domain.destination import Destination
from app.domain.errors import HaypileError
from app.locations import on_disk
from app.locations.config_damage import read_config
from app.locations.parity_folder import ParityFolder


def damaged_config(destination: Destination) -> bytes | None:
    """The repository's folder, if its `config` is damaged and a repair can bring it back."""
    if not destination.location.supports_parity:
        return None
    folder, drive = destination.address, destination.drive
    if drive and (top := drives.mount_point(drive.uuid)):
        folder = drive.path_below(top)
    parity = ParityFolder(folder)
    with contextlib.suppress(OSError):
        is_ours = read_config(parity.config_copy() or b"").get("id") == destination.repository_id
        if is_ours and parity.has_damaged_config():
            return folder
    if not (destination.encrypted or on_disk.repository_id(folder)):
        try:
            on_disk.require_config(folder)
        except HaypileError:
            return folder
    return None
