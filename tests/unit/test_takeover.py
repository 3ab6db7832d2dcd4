from datetime import UTC, datetime

import pytest

from app.domain.origin import Origin, Takeover
from app.domain.plan import Plan, Settings
from app.domain.run import Outcome, Run, RunKind, Totals

NOW = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(("written", "is_restored"), [(0, False), (5, True)])
def test_a_restore_that_could_write_nothing_does_not_count(written, is_restored):
    totals = Totals(files=9, files_read=written)
    run = Run(
        1, "p", "r", RunKind.RESTORE, NOW, NOW, Outcome.INCOMPLETE, totals=totals, shortfalls=4
    )
    takeover = Takeover(Plan("p", NOW, Settings("Home"), ()), Origin(), run, (), False)
    assert takeover.is_restored is is_restored
