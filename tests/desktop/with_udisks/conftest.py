import pytest

from tests.support.desktop_drives import UsbPorts


@pytest.fixture
def usb(desktop, system_bus):
    ports = UsbPorts(desktop)
    yield ports
    ports.close()
