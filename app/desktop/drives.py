"""External drives, through UDisks2. Without that service, no drive is plugged in."""

import os
from collections.abc import Callable
from contextlib import suppress

from jeepney import MatchRule, Message

from app.desktop.bus import Bus, BusError
from app.desktop.listener import Listener, member_of, owner_changes
from app.desktop.udisks import ROOT, SERVICE, Devices, Volume, address, without_nul
from app.domain.errors import HaypileError, Reason
from app.domain.location import Drive, DriveFolder
from app.domain.paths import is_within, prefix_of

# Long enough to replay a journal, flush a slow stick, or type an administrator's password.
_ACTION_SECONDS = 300.0


def external_drives() -> list[Drive]:
    return [volume.drive for volume in _devices().external()]


def drive_of(folder: bytes) -> DriveFolder | None:
    """The external drive that the folder is on, or would be on once created."""
    folder = os.path.realpath(folder)
    for volume in _devices().external():
        top = volume.drive.mount_point
        if top and is_within(folder, top):
            return DriveFolder(
                folder, volume.drive.uuid, volume.drive.label, folder[len(prefix_of(top)) :]
            )
    return None


def is_plugged_in(uuid: str) -> bool:
    return _mount_points(uuid) is not None


def mount_point(uuid: str) -> bytes | None:
    return next(iter(_mount_points(uuid) or ()), None)


def mount(uuid: str, interactive: bool = False) -> bytes | None:
    """Where the drive is mounted, after mounting it if need be. None if it is not plugged in."""
    if mounted := mount_point(uuid):
        return mounted
    if (volume := _devices().with_uuid(uuid)) is None:
        return None
    try:
        _act(volume.path, "Filesystem", "Mount", interactive)
    except BusError as error:
        # The desktop may have mounted it first, or the user pulled it out again.
        if _mount_points(uuid) == []:
            raise _failure(Reason.DRIVE_MOUNT_FAILED, volume, error) from error
    return mount_point(uuid)


def eject(uuid: str, interactive: bool = False) -> bool:
    """Make the whole drive safe to unplug, with its other partitions. False if it is gone."""
    devices = _devices()
    if (volume := devices.with_uuid(uuid)) is None:
        return False
    try:
        for each in devices.on_same_hardware(volume):
            for _mounted in each.mount_points:
                _act(each.path, "Filesystem", "Unmount", interactive)
    except BusError as error:
        raise _failure(Reason.DRIVE_EJECT_FAILED, volume, error) from error
    # Everything is written by now, so the drive is safe to unplug whatever follows.
    with suppress(BusError):
        for step in devices.power_off_calls(volume):
            _act(*step)
    return True


def sharing_hardware(uuid: str) -> list[Drive]:
    """The file systems that ejecting the drive removes: itself and its other partitions."""
    devices = _devices()
    volume = devices.with_uuid(uuid)
    return [each.drive for each in devices.on_same_hardware(volume)] if volume else []


def take_ownership(uuid: str) -> bool:
    """Gives the top folder to the user, if an administrator agrees. False if the drive is gone."""
    if (volume := _devices().with_uuid(uuid)) is None:
        return False
    try:
        _act(volume.path, "Filesystem", "TakeOwnership", interactive=True)
    except BusError as error:
        raise _failure(Reason.DRIVE_NOT_YOURS, volume, error) from error
    return True


def watch_drives(changed: Callable[[bool], None]) -> Callable[[], None]:
    """Calls back, on another thread, when a file system comes, goes, is mounted or unmounted.

    The argument is whether one may have come or gone. Returns the function that stops it.
    """

    def on_signals(signals: list[Message]) -> None:
        if kinds := {member_of(signal) for signal in signals if _concerns_a_file_system(signal)}:
            changed(kinds != {"PropertiesChanged"})

    objects = MatchRule(type="signal", sender=SERVICE, path=ROOT)
    mounts = MatchRule(type="signal", sender=SERVICE, member="PropertiesChanged")
    mounts.add_arg_condition(0, f"{SERVICE}.Filesystem")
    return Listener("SYSTEM", [objects, mounts, owner_changes(SERVICE)], on_signals).stop


def _concerns_a_file_system(signal: Message) -> bool:
    match member_of(signal):
        case "InterfacesAdded" | "InterfacesRemoved":
            return f"{SERVICE}.Filesystem" in signal.body[1]
        case "PropertiesChanged":
            return "MountPoints" in signal.body[1]
    return True


def _devices() -> Devices:
    try:
        with Bus("SYSTEM") as bus:
            return Devices.ask(bus)
    except BusError:
        return Devices({})


def _mount_points(uuid: str) -> list[bytes] | None:
    """None if the drive is not plugged in. Called every minute, so it does not list all devices."""
    try:
        with Bus("SYSTEM") as bus:
            manager = address(f"{ROOT}/Manager", "Manager")
            (paths,) = bus.call(manager, "ResolveDevice", "a{sv}a{sv}", ({"uuid": ("s", uuid)}, {}))
            found = [bus.get(address(path, "Filesystem"), "MountPoints") for path in sorted(paths)]
    except BusError:
        return None
    return [top for tops in found for top in without_nul(tops)] if found else None


def _act(path: str, interface: str, method: str, interactive: bool = False) -> None:
    options = {"auth.no_user_interaction": ("b", not interactive)}
    with Bus("SYSTEM") as bus:
        bus.call(address(path, interface), method, "a{sv}", (options,), _ACTION_SECONDS)


def _failure(reason: Reason, volume: Volume, error: BusError) -> HaypileError:
    return HaypileError(reason, subject=volume.drive.label, detail=str(error))
