"""Hardware that a loop device cannot stand in for: USB disks, card readers, partitions, LUKS."""

import pytest

from app.desktop.udisks import SERVICE, Devices


def described(**interfaces):
    return {
        f"{SERVICE}.{interface}": {name: ("?", value) for name, value in properties.items()}
        for interface, properties in interfaces.items()
    }


def hardware(**facts):
    return described(Drive={"Vendor": "Samsung", "Model": "T7", "CanPowerOff": True, **facts})


def block(uuid, drive="/", **facts):
    plain = {"IdLabel": "", "IdType": "ext4", "Size": 1, "CryptoBackingDevice": "/"}
    hints = {"HintSystem": False, "HintIgnore": False}
    return {"IdUUID": uuid, "Drive": drive, **plain, **hints, **facts}


def partition(uuid, drive="/", mounted=(), **facts):
    mount_points = [top + b"\0" for top in mounted]
    return described(Block=block(uuid, drive, **facts), Filesystem={"MountPoints": mount_points})


def offered(objects):
    return {volume.drive.uuid: volume.drive.label for volume in Devices(objects).external()}


def test_only_external_drives_are_offered_and_one_without_a_label_is_named_by_its_make():
    assert offered(
        {
            "/usb": hardware(),
            "/sda1": partition("inside", "/sata", HintSystem=True),
            "/sdb1": partition("efi", "/usb", HintIgnore=True),
            "/sdb2": partition("named", "/usb", IdLabel="Backups"),
            "/sdb3": partition("bare", "/usb"),
        }
    ) == {"named": "Backups", "bare": "Samsung T7"}


def test_the_drive_that_the_system_runs_from_is_not_offered():
    assert not offered(
        {
            "/usb": hardware(),
            "/sdb1": partition("root", "/usb", [b"/"]),
            "/sdb2": partition("data", "/usb", [b"/data"]),
        }
    )


def test_a_luks_drive_is_found_once_unlocked_and_is_locked_before_it_is_powered_off():
    locked = {"/usb": hardware(), "/sdb1": described(Block=block("outer", "/usb"), Encrypted={})}
    cleartext = partition("inner", CryptoBackingDevice="/sdb1", HintSystem=True)
    devices = Devices({**locked, "/dm0": cleartext})

    assert not offered(locked)
    assert [volume.drive.uuid for volume in devices.external()] == ["inner"]
    assert devices.power_off_calls(devices.with_uuid("inner")) == [
        ("/sdb1", "Encrypted", "Lock"),
        ("/usb", "Drive", "PowerOff"),
    ]


def test_a_card_is_ejected_and_its_reader_stays_on():
    reader = hardware(MediaRemovable=True, Ejectable=True)
    devices = Devices({"/reader": reader, "/sdb1": partition("card", "/reader")})
    assert devices.power_off_calls(devices.with_uuid("card")) == [("/reader", "Drive", "Eject")]


def test_ejecting_takes_the_other_partitions_of_that_drive_and_no_others():
    devices = Devices(
        {
            "/sdb1": partition("one", "/usb"),
            "/sdb2": partition("two", "/usb"),
            "/sdc1": partition("other", "/stick"),
            "/loop0": partition("image"),
            "/loop1": partition("another image"),
        }
    )
    assert [each.path for each in devices.on_same_hardware(devices.with_uuid("one"))] == [
        "/sdb1",
        "/sdb2",
    ]
    assert [each.path for each in devices.on_same_hardware(devices.with_uuid("image"))] == [
        "/loop0"
    ]


def test_of_a_drive_and_its_clone_the_mounted_one_is_taken():
    devices = Devices({"/sdb1": partition("same"), "/sdc1": partition("same", mounted=[b"/m"])})
    assert devices.with_uuid("same").drive.mount_point == b"/m"


def raw(kind, **interfaces):
    return described(Block=block("other", "/bay2", IdType=kind), **interfaces)


@pytest.mark.parametrize(
    ("other_bay", "is_busy"),
    [
        ({}, False),
        ({"/sdc": raw(""), "/sdc1": partition("other", "/bay2")}, False),
        ({"/sdc1": partition("other", "/bay2", [b"/photos"])}, True),
        ({"/sdc1": raw("crypto_LUKS", Encrypted={})}, False),
        (
            {
                "/sdc1": raw("crypto_LUKS", Encrypted={}),
                "/dm0": partition("inner", CryptoBackingDevice="/sdc1"),
            },
            True,
        ),
        ({"/sdc1": raw("swap", Swapspace={"Active": False})}, False),
        ({"/sdc1": raw("swap", Swapspace={"Active": True})}, True),
        ({"/sdc1": raw("LVM2_member")}, True),
        ({"/sdc": partition("btrfs", "/bay2"), "/sdd": partition("btrfs", "/x", [b"/m"])}, True),
    ],
)
@pytest.mark.parametrize(("ours", "theirs"), [("dock", "dock"), ("dock", "another"), ("", "")])
def test_a_dock_is_powered_off_only_when_its_other_bay_is_idle(other_bay, is_busy, ours, theirs):
    bays = {"/bay1": hardware(SiblingId=ours), "/bay2": hardware(SiblingId=theirs)}
    devices = Devices({**bays, "/sdb1": partition("ours", "/bay1", [b"/backups"]), **other_bay})
    calls = devices.power_off_calls(devices.with_uuid("ours"))
    assert calls == ([] if is_busy and theirs == "dock" else [("/bay1", "Drive", "PowerOff")])
