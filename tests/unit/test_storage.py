"""Which backups are proposed for removal, against sets of chunks counted one by one."""

import random
from itertools import combinations

import pytest

from app.domain.storage import Holdings, lacking

MB = 1_000_000


def holdings_of(names, chunks):
    groups = [
        (tuple((names.index(n), names.index(n) + 1) for n in held), size) for held, size in chunks
    ]
    return Holdings(tuple(names), names[-1], tuple(groups), sum(size for _, size in chunks))


@pytest.mark.parametrize("seed", range(20))
def test_a_proposal_is_enough_and_spares_every_backup_that_it_can(seed):
    dice, names = random.Random(seed), list("abcdefgh")
    chunks = [(dice.sample(names[:-1], dice.randint(1, 3)), dice.randint(1, 99)) for _ in range(9)]
    holdings, may_go = holdings_of(names, chunks), [n for n in names[:-1] if dice.random() < 0.8]

    def freed(going):
        return sum(size for held, size in chunks if set(held) <= set(going))

    assert holdings.alone(names) == {name: freed([name]) for name in names}
    assert holdings.alone(names[1:]) == {n: freed(["a", n]) - freed("a") for n in names[1:]}
    assert holdings.fewest_for(freed(may_go) + 1, may_go) is None
    for wanted in range(1, freed(may_go) + 1, 17):
        going = holdings.fewest_for(wanted, may_go)
        assert set(going) <= set(may_go)
        assert holdings.frees(going) == freed(going) >= wanted
        assert all(freed(fewer) < wanted for fewer in combinations(going, len(going) - 1))
        assert freed(may_go[: may_go.index(going[-1])]) < wanted, "older ones would have done"


@pytest.mark.parametrize(
    ("free", "refused", "freed_since", "expected"),
    [
        (80, None, 0, 0),
        (20, None, 0, 30),
        (None, None, 0, 0),
        (None, 30, 10, 20),
        (None, 500, 0, 50),  # It was refused before a large file was excluded.
        (9000, 2, 0, 50),  # A quota, which tells nothing.
        (9000, 2, 60, 0),
    ],
)
def test_what_a_backup_of_50_mb_lacks(free, refused, freed_since, expected):
    assert (
        lacking(50 * MB, free and free * MB, refused and refused * MB, freed_since * MB)
        == expected * MB
    )
