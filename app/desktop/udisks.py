"""Interprets UDisks2's objects: file systems, and the hardware that each is on."""

from typing import Any

from jeepney import DBusAddress

from app.desktop.bus import Bus
from app.domain.location import Drive
from app.domain.values import frozen

SERVICE = "org.freedesktop.UDisks2"
ROOT = "/org/freedesktop/UDisks2"
NO_OBJECT = "/"

# The first call may have to start the service.
_LIST_SECONDS = 10.0
# UDisks2 calls built-in flash storage, and a USB disk that the system runs from, external too.
_SYSTEM_MOUNTS = frozenset({b"/", b"/boot", b"/boot/efi", b"/home", b"/usr", b"/var"})


def address(path: str, interface: str) -> DBusAddress:
    return DBusAddress(path, SERVICE, f"{SERVICE}.{interface}")


def without_nul(paths: list[bytes]) -> list[bytes]:
    return [path.rstrip(b"\0") for path in paths]


@frozen
class Volume:
    """A block device that holds a file system."""

    path: str
    drive: Drive
    mount_points: list[bytes]
    container: str | None
    """The LUKS device that it was unlocked from."""
    hardware: str
    """The drive object, or the block device itself where there is none."""
    is_external: bool
    """Whether UDisks2 considers it external, and does not ask to hide it."""


class Devices:
    """All that UDisks2 knows, at one moment."""

    def __init__(self, objects: dict[str, Any]):
        self._objects = objects
        self.volumes = [
            self._volume(path)
            for path, interfaces in sorted(self._objects.items())
            if f"{SERVICE}.Filesystem" in interfaces and f"{SERVICE}.Block" in interfaces
        ]

    @classmethod
    def ask(cls, bus: Bus) -> "Devices":
        manager = DBusAddress(ROOT, SERVICE, "org.freedesktop.DBus.ObjectManager")
        return cls(*bus.call(manager, "GetManagedObjects", timeout=_LIST_SECONDS))

    def external(self) -> list[Volume]:
        system = {v.hardware for v in self.volumes if _SYSTEM_MOUNTS.intersection(v.mount_points)}
        return [
            v for v in self.volumes if v.is_external and v.drive.uuid and v.hardware not in system
        ]

    def with_uuid(self, uuid: str) -> Volume | None:
        """If a drive and its clone are both plugged in, prefers the one that is mounted."""
        matching = (volume for volume in self.volumes if volume.drive.uuid == uuid)
        return max(matching, key=lambda volume: bool(volume.mount_points), default=None)

    def on_same_hardware(self, volume: Volume) -> list[Volume]:
        """The volume and the others on its hardware."""
        return [other for other in self.volumes if other.hardware == volume.hardware]

    def power_off_calls(self, volume: Volume) -> list[tuple[str, str, str]]:
        """The D-Bus calls to make after unmounting, as (path, interface, method)."""
        steps = [
            (v.container, "Encrypted", "Lock") for v in self.on_same_hardware(volume) if v.container
        ]
        hardware = self._properties(volume.hardware, "Drive")
        # A card reader that is powered off stays off, so only its card is ejected.
        if hardware.get("MediaRemovable") and hardware.get("Ejectable"):
            steps.append((volume.hardware, "Drive", "Eject"))
        elif hardware.get("CanPowerOff") and not self._has_busy_sibling(volume.hardware):
            steps.append((volume.hardware, "Drive", "PowerOff"))
        return steps

    def _has_busy_sibling(self, hardware: str) -> bool:
        """Powering off cuts every drive of one enclosure, such as both bays of a dock."""
        enclosure = self._properties(hardware, "Drive").get("SiblingId")
        siblings = {
            path
            for path in self._objects
            if path != hardware and self._properties(path, "Drive").get("SiblingId") == enclosure
        }
        return bool(enclosure) and any(
            self._properties(path, "Block").get("Drive") in siblings and not self._is_idle(path)
            for path in self._objects
        )

    def _is_idle(self, path: str) -> bool:
        """Only if that is certain. A member of a RAID or of LVM does not show its use."""
        block = self._properties(path, "Block")
        if self._properties(path, "Filesystem"):
            # One btrfs may span several devices, of which only one shows the mount.
            return not any(v.mount_points for v in self.volumes if v.drive.uuid == block["IdUUID"])
        if f"{SERVICE}.Encrypted" in self._objects[path]:
            blocks = (self._properties(each, "Block") for each in self._objects)
            return all(each.get("CryptoBackingDevice") != path for each in blocks)
        if swap := self._properties(path, "Swapspace"):
            return not swap["Active"]
        return not block["IdType"]

    def _properties(self, path: str, interface: str) -> dict[str, Any]:
        found = self._objects.get(path, {}).get(f"{SERVICE}.{interface}", {})
        return {name: value for name, (_signature, value) in found.items()}

    def _volume(self, path: str) -> Volume:
        block = self._properties(path, "Block")
        container = block["CryptoBackingDevice"]
        # An unlocked LUKS device has no drive and no hints of its own.
        outer = self._properties(container, "Block") or block
        hardware = self._properties(outer["Drive"], "Drive")
        make = f"{hardware.get('Vendor', '')} {hardware.get('Model', '')}".strip()
        mount_points = without_nul(self._properties(path, "Filesystem")["MountPoints"])
        return Volume(
            path=path,
            drive=Drive(
                uuid=block["IdUUID"],
                label=block["IdLabel"] or make or block["IdUUID"],
                size=block["Size"],
                file_system=block["IdType"],
                mount_point=mount_points[0] if mount_points else None,
            ),
            mount_points=mount_points,
            container=None if container == NO_OBJECT else container,
            hardware=path if outer["Drive"] == NO_OBJECT else outer["Drive"],
            is_external=not (outer["HintSystem"] or outer["HintIgnore"] or block["HintIgnore"]),
        )
