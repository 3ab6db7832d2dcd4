from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from tests.support import PASSWORD
from tests.support.desktop_drives import UsbPorts
from tests.support.plans import PlanDriver
from tests.support.trees import snapshot


@pytest.fixture
def usb(desktop, system_bus):
    ports = UsbPorts(desktop)
    yield ports
    ports.close()


@pytest.fixture
def stick(usb):
    made = usb.stick()
    made.plug_in()
    return made


@pytest.fixture
def plan_on(service, source):
    (source / "Letters").mkdir()
    (source / "Letters/to you.txt").write_text("Dear you")
    (source / "link").symlink_to("Letters")

    def create(stick, name="Home", eject=False, via=service, **settings):
        chosen = Settings(name, Selection((bytes(source),)), **settings)
        folder = bytes(stick.mount() / name)
        plan = via.plans.create(chosen, [folder], PASSWORD, PasswordStorage.NOWHERE)
        destination = replace(plan.destinations[0], eject_after_backup=eject)
        return via.plans.update(plan.id, lambda plan: replace(plan, destinations=(destination,)))

    return create


@pytest.fixture
def restored(service, source, tmp_path_factory):
    """The source as the plan's latest backup holds it."""

    def restore(plan):
        driver, target = PlanDriver.of(service, plan), tmp_path_factory.mktemp("back")
        driver.refresh()
        driver.restore(to=target)
        return snapshot(target / source.name)

    return restore
