"""`frozen`: a frozen dataclass that is quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which took a third of every start.
These classes share their methods instead. Values that are made by the million stay with
`dataclass(frozen=True, slots=True)`, which is smaller.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works one out, slowly.
    declared: Any = dataclass(cls, init=False, repr=False, eq=False)
    described = fields(declared)
    names = dict.fromkeys(each.name for each in described).keys()
    defaults = {each.name: each.default for each in described if each.default is not MISSING}
    factories = {
        each.name: each.default_factory for each in described if each.default_factory is not MISSING
    }
    key = attrgetter("__class__", *(each.name for each in described if each.compare))
    shown = [each.name for each in described if each.repr]

    def initialise(self: T, /, *args: Any, **named: Any) -> None:
        given = dict(zip(names, args, strict=False), **named)
        values = defaults | {name: make() for name, make in factories.items()} | given
        if len(given) != len(args) + len(named) or values.keys() != names:
            raise TypeError(f"{cls.__qualname__} takes {', '.join(names)}")
        vars(self).update({name: values[name] for name in names})

    def equals(self: T, other: T) -> Any:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    def describe(self: T) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{type(self).__qualname__}({values})"

    declared.__init__, declared.__eq__, declared.__repr__ = initialise, equals, describe
    declared.__hash__ = lambda self: hash(key(self))
    declared.__setattr__ = declared.__delattr__ = _refuse
    return cls


def _refuse(self: object, name: str, *_value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change {name!r}")
