import pytest

from tests.simulation.simulation import Simulation
from tests.support.file_systems import private_mounts
from tests.support.privileges import needs_root


@needs_root
@pytest.mark.slow
def test_a_few_days_on_a_busy_desktop(tmp_path, monkeypatch):
    with (
        private_mounts(),
        Simulation(tmp_path, 1, lambda home: monkeypatch.setenv("HOME", str(home))) as simulation,
    ):
        simulation.run(40)
        for name in ("restore", "wrong_clock", "end_the_day", "new_computer"):
            simulation.do(name)
        simulation.finish()
