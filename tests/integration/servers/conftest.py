import os

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.domain.restore import Pick, RestoreRequest


@pytest.fixture
def plan_on(service, source):
    def create(server, name="Home"):
        settings = Settings(name, Selection(sources=(os.fsencode(source),)))
        return service.plans.create(settings, [server], None, PasswordStorage.NOWHERE)

    return create


@pytest.fixture
def view(service):
    return lambda plan: service.browse.view(plan, plan.destinations[0].repository_id)


@pytest.fixture
def restore(service, view):
    def restore(plan, target, backup=None):
        request = RestoreRequest((Pick(backup or view(plan).at(None)),), os.fsencode(target))
        job = service.restores.start(plan, plan.destinations[0].repository_id, request)
        return job.wait().details

    return restore
