"""The earlier names that test_catalog_worker.py still uses."""

from tests.support.endless import Endless
from tests.support.files import fill
from tests.support.processes import engine_process

__all__ = ["Endless", "engine_process", "fill"]
