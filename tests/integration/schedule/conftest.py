from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings


@pytest.fixture
def edit(service):
    return lambda plan, **fields: service.plans.edit(plan.id, lambda old: replace(old, **fields))


@pytest.fixture
def add_plan(service, source):
    def add(name, *folders, sources=(source,), **fields):
        settings = Settings(name, Selection(tuple(map(bytes, sources))), **fields)
        return service.plans.create(
            settings, list(map(bytes, folders)), None, PasswordStorage.NOWHERE
        )

    return add
