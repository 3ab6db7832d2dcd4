"""`frozen` behaves like the standard library's frozen dataclass."""

from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.values import frozen


def defined_with(decorator):
    @decorator
    class Base:
        first: int

    @decorator
    class Value(Base):
        secret: int = field(repr=False)
        ignored: int = field(default=7, compare=False)
        made: tuple = field(default_factory=tuple)

    return Value


Ours, Standard = defined_with(frozen), defined_with(dataclass(frozen=True))
NUMBERS = st.integers(0, 1)
NAMES = st.sampled_from(["first", "secret", "ignored", "made", "unknown"])
ARGUMENTS = st.tuples(st.lists(NUMBERS, max_size=5), st.dictionaries(NAMES, NUMBERS, max_size=2))


def behaviour(kind, args, named):
    try:
        value = kind(*args, **named)
    except TypeError:
        return "refused"
    changed = [replace(value, **{name: 1}) for name in asdict(value)]
    are_alike = [(value == each, hash(value) == hash(each)) for each in changed]
    return list(vars(value).items()), repr(value), are_alike


@given(ARGUMENTS)
def test_it_takes_compares_and_shows_values_like_a_dataclass(arguments):
    assert behaviour(Ours, *arguments) == behaviour(Standard, *arguments)


def test_it_cannot_be_changed_and_equals_no_other_kind():
    value = Ours(1, 2)
    with pytest.raises(FrozenInstanceError):
        value.first = 3
    with pytest.raises(FrozenInstanceError):
        del value.first
    assert value == Ours(1, 2) != defined_with(frozen)(1, 2)
