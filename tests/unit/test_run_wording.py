from datetime import UTC, datetime

import pytest

from app.domain.run import Outcome, Run, RunKind, Totals
from ui.text import runs

NOW = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("count", "words"), [(0, "Freed unused space"), (2, "Removed old backups")]
)
def test_pruning_claims_to_have_removed_backups_only_if_it_did(count, words):
    totals = Totals(added=-2000, backups_removed=count)
    run = Run(1, "p", "r", RunKind.PRUNE, NOW, NOW, Outcome.SUCCEEDED, totals=totals)
    assert runs.outcome(run) == runs.brief_outcome(run) == words
