"""The decoder's entry point: answer one request after another, until the parent hangs up."""

import json
import os
import socket
from io import BufferedReader
from typing import NoReturn

from app.decoder import pictures, texts
from app.decoder.confinement import confine
from app.decoder.messages import LENGTHS, Fields, head
from app.domain.decoded import Refusal, UndecodableError


def main(descriptor: int) -> NoReturn:
    confine()
    parent = socket.socket(fileno=descriptor)
    requests = parent.makefile("rb")
    while lengths := requests.read(LENGTHS.size):
        _serve(parent, requests, *LENGTHS.unpack(lengths))
    os._exit(0)


def _serve(parent: socket.socket, requests: BufferedReader, fields: int, data: int) -> None:
    answer, body = _answer(json.loads(requests.read(fields)), requests.read(data))
    parent.sendall(head(answer, body))
    parent.sendall(body)


def _answer(request: Fields, data: bytes) -> tuple[Fields, bytes]:
    try:
        return _decode(request, data)
    except UndecodableError as error:
        why = error.why
    except MemoryError:
        why = Refusal.TOO_LARGE
    except ImportError:
        why = Refusal.CRASHED
    except Exception:  # The libraries raise all sorts for a damaged file.
        why = Refusal.DAMAGED
    return {"refusal": why.value}, b""


def _decode(request: Fields, data: bytes) -> tuple[Fields, bytes]:
    match request:
        case {"want": "thumbnail", "side": side}:
            return pictures.thumbnail(data, side)
        case {"want": "picture", "box": [width, height]}:
            return pictures.picture(data, width, height)
        case {"want": "page", "number": number, "box": [width, height]}:
            from app.decoder import pdf

            return pdf.page(data, number, width, height)
        case {"want": "text", "limit": limit, "office": is_office}:
            return texts.text(data, limit, is_office)
        case {"want": "differences", "split": split, "office": is_office}:
            return texts.differences(data[:split], data[split:], is_office)
    raise UndecodableError(Refusal.UNKNOWN_FORMAT)
