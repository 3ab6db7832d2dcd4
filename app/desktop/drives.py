"""External drives, through UDisks2. Without that service, no drive is plugged in."""

import os
from collections.abc import Callable
from contextlib import suppress

from jeepney import MatchRule, Message

from app.desktop.bus import Bus, BusError
from app.desktop.listener import Listener, member_of, owner_changes
from app.desktop.udisks import ROOT, SERVICE, Devices, Volume, address, without_nul
from app.errors import HaypileError, Reason
from app.model.drive import Drive
from app.model.paths import is_within, prefix_of
from app.model.plan import OnDrive

# Long enough to replay a journal, flush a slow stick, or type an administrator's password.
_ACTION_SECONDS = 300.0


def external_drives() -> list[Drive]:
    return [volume.drive for volume in _external_volumes()]


def drive_of(folder: bytes) -> OnDrive | None:
    """The external drive that the folder is on, or would be on once created."""
    folder = os.path.realpath(folder)
    for volume in _external_volumes():
        top = volume.drive.mount_point
        if top and is_within(folder, top):
            return OnDrive(volume.drive.uuid, volume.drive.label, folder[len(prefix_of(top)) :])
    return None


def is_plugged_in(uuid: str) -> bool:
    return _mount_points(uuid) is not None


def mount_point(uuid: str) -> bytes | None:
    return next(iter(_mount_points(uuid) or ()), None)


def mount(uuid: str, interactive: bool = False) -> bytes | None:
    """Where the drive is mounted, after mounting it if need be. None if it is not plugged in."""
    if mounted := mount_point(uuid):
        return mounted
    try:
        with Bus("SYSTEM") as bus:
            volume = Devices(bus).with_uuid(uuid)
    except BusError:
        return None
    if volume is None:
        return None
    try:
        with Bus("SYSTEM") as bus:
            _act(bus, volume.path, "Filesystem", "Mount", interactive)
    except BusError as error:
        # The desktop may have mounted it first, or the user pulled it out again.
        if _mount_points(uuid) == []:
            raise _failure(Reason.DRIVE_MOUNT_FAILED, volume.drive.label, error) from error
    return mount_point(uuid)


def eject(uuid: str, interactive: bool = False) -> Drive | None:
    """Make the whole drive safe to unplug, with its other partitions. None if it is gone."""
    label = uuid
    try:
        with Bus("SYSTEM") as bus:
            devices = Devices(bus)
            if (volume := devices.with_uuid(uuid)) is None:
                return None
            label = volume.drive.label
            siblings = [other for other in devices.volumes if other.hardware == volume.hardware]
            for sibling in siblings:
                for _mounted in sibling.mount_points:
                    _act(bus, sibling.path, "Filesystem", "Unmount", interactive)
            # Everything is written by now, so the drive is safe to unplug whatever follows.
            with suppress(BusError):
                _shut_down(bus, devices, siblings)
            return volume.drive
    except BusError as error:
        raise _failure(Reason.DRIVE_EJECT_FAILED, label, error) from error


def sharing_hardware(uuid: str) -> list[Drive]:
    """What ejecting the drive takes away: itself and its other partitions."""
    try:
        with Bus("SYSTEM") as bus:
            devices = Devices(bus)
    except BusError:
        return []
    volume = devices.with_uuid(uuid)
    return [
        other.drive for other in devices.volumes if volume and other.hardware == volume.hardware
    ]


def take_ownership(uuid: str) -> None:
    """Give the drive's top folder to the user. The desktop asks for an administrator."""
    label = uuid
    try:
        with Bus("SYSTEM") as bus:
            if (volume := Devices(bus).with_uuid(uuid)) is None:
                raise HaypileError(Reason.DESTINATION_ABSENT, subject=label)
            label = volume.drive.label
            _act(bus, volume.path, "Filesystem", "TakeOwnership", interactive=True)
    except BusError as error:
        raise _failure(Reason.DRIVE_NOT_YOURS, label, error) from error


def watch_drives(changed: Callable[[], None]) -> Callable[[], None]:
    """Calls back, on another thread, when a file system comes, goes, is mounted or unmounted.

    Returns the function that stops it.
    """

    def heard(signals: list[Message]) -> None:
        if any(map(_concerns_a_file_system, signals)):
            changed()

    objects = MatchRule(type="signal", sender=SERVICE, path=ROOT)
    mounts = MatchRule(type="signal", sender=SERVICE, member="PropertiesChanged")
    mounts.add_arg_condition(0, f"{SERVICE}.Filesystem")
    return Listener("SYSTEM", [objects, mounts, owner_changes(SERVICE)], heard).stop


def _concerns_a_file_system(signal: Message) -> bool:
    match member_of(signal):
        case "InterfacesAdded" | "InterfacesRemoved":
            return f"{SERVICE}.Filesystem" in signal.body[1]
        case "PropertiesChanged":
            return "MountPoints" in signal.body[1]
    return True


def _external_volumes() -> list[Volume]:
    try:
        with Bus("SYSTEM") as bus:
            return Devices(bus).external()
    except BusError:
        return []


def _mount_points(uuid: str) -> list[bytes] | None:
    """None if it is not plugged in. Asked every minute, so it avoids listing every device."""
    try:
        with Bus("SYSTEM") as bus:
            manager = address(f"{ROOT}/Manager", "Manager")
            (paths,) = bus.call(manager, "ResolveDevice", "a{sv}a{sv}", ({"uuid": ("s", uuid)}, {}))
            found = [bus.get(address(path, "Filesystem"), "MountPoints") for path in sorted(paths)]
    except BusError:
        return None
    return [top for tops in found for top in without_nul(tops)] if found else None


def _shut_down(bus: Bus, devices: Devices, volumes: list[Volume]) -> None:
    for volume in volumes:
        if volume.container:
            _act(bus, volume.container, "Encrypted", "Lock")
    path = volumes[0].hardware
    hardware = devices.properties(path, "Drive")
    # A card reader that is powered off stays off, so only its card is ejected.
    if hardware.get("MediaRemovable") and hardware.get("Ejectable"):
        _act(bus, path, "Drive", "Eject")
    elif hardware.get("CanPowerOff"):
        _act(bus, path, "Drive", "PowerOff")


def _act(bus: Bus, path: str, interface: str, method: str, interactive: bool = False) -> None:
    options = {"auth.no_user_interaction": ("b", not interactive)}
    bus.call(address(path, interface), method, "a{sv}", (options,), _ACTION_SECONDS)


def _failure(reason: Reason, label: str, error: BusError) -> HaypileError:
    return HaypileError(reason, subject=label, detail=str(error))
