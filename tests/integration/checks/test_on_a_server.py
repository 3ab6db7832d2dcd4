from random import Random

import pytest

from app.domain import checks
from app.domain.damage import Damage, Harm
from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.domain.run import Outcome
from tests.support import damage, segments
from tests.support.files import write
from tests.support.plans import PlanDriver
from tests.support.waiting import TIMEOUT

pytestmark = pytest.mark.usefixtures("clock")


def test_a_server_is_checked_bit_by_bit_and_its_damage_named(service, sshd, source, monkeypatch):
    def check(**options):
        return service.checks.start(plan, **options)[0].wait(TIMEOUT)

    write(source, {"cat": Random(0).randbytes(100_000)} | {f"{n}": b"%d" % n for n in range(9)})
    folder = sshd.home / "repository"
    settings = Settings("Home", Selection((bytes(source),)))
    plan = service.plans.create(settings, [sshd.server()], None, PasswordStorage.NOWHERE)
    backup = PlanDriver.of(service, plan).add_backup()
    with monkeypatch.context() as patch:
        patch.setattr(checks, "budget", lambda *_: 1e-9)
        first = check()
    assert first.details.run.outcome is Outcome.SUCCEEDED
    assert first.details.run.totals.files_read == 10
    assert 0 < first.check_state.share_read < 1
    assert not first.check_state.all_read

    segments.damage_largest_chunk(folder)
    checked = check(full=True)
    assert "checksum mismatch" in checked.details.log
    assert "committed index: (" not in checked.details.log  # A line for each chunk.
    found = checked.damage
    assert found.on_server
    assert found.paths(Harm.DAMAGED) == [bytes(source / "cat")]
    assert [each.name for each in found.backups] == [backup.name]
    segments.damage_largest_chunk(folder)  # The same bits, back again.
    assert check().damage == Damage()

    damage.segment_file(folder, damage.places(folder)[bytes.fromhex(backup.id)][0]).unlink()
    assert check().check_state.alarm.needs_repair
