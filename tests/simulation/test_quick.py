from tests.simulation.life import Life
from tests.support.file_systems import private_mounts
from tests.support.privileges import needs_root


@needs_root
def test_a_few_days_on_a_busy_desktop(tmp_path, monkeypatch):
    with (
        private_mounts(),
        Life(tmp_path, 1, lambda home: monkeypatch.setenv("HOME", str(home))) as life,
    ):
        life.live(40)
        for name in ("restore", "wrong_clock", "go_home", "new_computer"):
            life.do(name)
        life.finish()
