import os
import random

import pytest

from app.domain.restore import Pick, RestoreRequest
from app.domain.run import BackupOptions, Outcome
from tests.support import stock
from tests.support.trees import snapshot


@pytest.mark.parametrize("stock_borg", [False, True])
@pytest.mark.usefixtures("real_start")
@pytest.mark.quick
def test_a_backup_restores_through_us_and_stock_borg(
    service, plan, source, back_up, tmp_path, stock_borg
):
    (source / "docs/deep").mkdir(parents=True)
    (source / "docs/note.txt").write_text("hello")
    (source / "docs/deep/large").write_bytes(random.Random(1).randbytes(20_000_000))
    (source / "empty").touch()
    os.link(source / "docs/note.txt", source / "other name")
    (source / "link").symlink_to("docs")

    details = back_up(plan, BackupOptions(stock_borg=stock_borg))

    assert details.run.outcome is Outcome.SUCCEEDED, details
    destination = plan.destinations[0]
    backup = service.browse.view(plan, destination.repository_id).at(None)
    request = RestoreRequest((Pick(backup),), os.fsencode(tmp_path / "ours"))
    result = service.restores.start(plan, destination.repository_id, request).wait()
    assert result.details.run.outcome is Outcome.SUCCEEDED, result
    assert snapshot(tmp_path / "ours/source") == snapshot(source)
    stock.borg(destination.address, "check", "--verify-data")
    extracted = stock.extract(destination.address, backup.name, tmp_path / "theirs", source)
    assert snapshot(extracted) == snapshot(source)
