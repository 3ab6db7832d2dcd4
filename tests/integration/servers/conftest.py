import os

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from tests.support.plans import PlanDriver


@pytest.fixture
def plan_on(service, source):
    def create(server, name="Home"):
        settings = Settings(name, Selection(sources=(os.fsencode(source),)))
        return service.plans.create(settings, [server], None, PasswordStorage.NOWHERE)

    return create


@pytest.fixture
def view(service):
    return lambda plan: PlanDriver.of(service, plan).view()


@pytest.fixture
def restore(service):
    """Restores the latest backup, and returns the details whatever the outcome."""
    return lambda plan, target: PlanDriver.of(service, plan).start_restore(to=target).wait().details
