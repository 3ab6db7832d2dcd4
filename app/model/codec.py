"""The model as JSON values and back, for the store and for archive comments."""

from datetime import datetime, time
from typing import Any, TypeVar

import cattrs

T = TypeVar("T")

_converter = cattrs.Converter()
# Bytes that are not UTF-8 become lone surrogates, which `json` writes as escapes.
_converter.register_unstructure_hook(bytes, lambda raw: raw.decode("utf-8", "surrogateescape"))
_converter.register_structure_hook(bytes, lambda text, _: text.encode("utf-8", "surrogateescape"))
_converter.register_unstructure_hook(datetime, datetime.isoformat)
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_converter.register_unstructure_hook(time, time.isoformat)
_converter.register_structure_hook(time, lambda text, _: time.fromisoformat(text))

DECODING_ERRORS = (cattrs.BaseValidationError, ValueError, TypeError, AttributeError, KeyError)


def encode(value: object) -> Any:
    return _converter.unstructure(value)


def decode(data: object, kind: type[T]) -> T:
    return _converter.structure(data, kind)
