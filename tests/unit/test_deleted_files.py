import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from app.domain.deleted_files import KEPT_FOR, protection_expired

START = datetime(2030, 1, 7, 9, tzinfo=UTC)


def expired(days):
    """For backups that are dated so, just after the last."""
    times = [START + timedelta(days=day) for day in days]
    return protection_expired([SimpleNamespace(time=time) for time in times], times[-1])


def test_a_leap_counts_after_backups_on_three_days():
    assert expired([0, 1, 100, 101]) == [False] * 4
    assert expired([0, 1, 100, 101, 102]) == [True] * 2 + [False] * 3


def test_days_with_a_wrong_clock_do_not_add_up_if_it_was_right_in_between():
    assert not any(expired([0, 1, 402, 403, 4, 5, 406]))


@pytest.mark.parametrize("seed", range(5))
def test_protection_lasts_and_ends_although_the_clock_is_often_wrong_for_a_day_or_two(seed):
    chance, real, dated = random.Random(seed), [0], [0]
    while real[-1] < 200:
        error = chance.choice([-400, -35, 35, 400]) if chance.random() < 0.3 else 0
        for offset in [*[error] * chance.randint(1, 2), 0]:
            real.append(real[-1] + chance.randint(1, 2))
            dated.append(real[-1] + offset)
            ages = [real[-1] - day for day, over in zip(real, expired(dated), strict=True) if over]
            assert all(age > KEPT_FOR.days for age in ages), dated

    assert all(expired([*dated, 700, 740, 741, 742])[: len(dated)])
