"""A request or an answer: two lengths, some fields as JSON, and a body of bytes."""

import json
import struct
from typing import Any

Fields = dict[str, Any]
LENGTHS = struct.Struct("!II")
LONGEST_THUMBNAIL = 4
"""A panorama's thumbnail is at most this many times as long as the side that was asked for."""


def head(fields: Fields, body: bytes) -> bytes:
    """All that comes before the body, which is too large to be copied."""
    encoded = json.dumps(fields).encode()
    return LENGTHS.pack(len(encoded), len(body)) + encoded
