"""Turning files into something to look at. The decoder's process reads their bytes, never Qt."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.domain.decoded import Differences, Picture, Text, UndecodableError
from app.domain.events import Job
from app.domain.viewing import Format, Request
from ui.text import previews
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Decoder, Service


@dataclass(frozen=True)
class NoPreview:
    reason: str


@dataclass(frozen=True)
class Pictures:
    """One, or two to compare. None is a page that only the other document has."""

    sides: tuple[Picture | None, ...]
    pages: int = 1


Content = Pictures | Text | Differences | NoPreview


class Decoding:
    """One request on its way. `run` blocks, and `abort` ends it from another thread."""

    def __init__(self, service: "Service", request: Request, jobs: Sequence[Job[bytes]]):
        self._service, self._request, self._jobs = service, request, jobs
        self._lock = threading.Lock()
        self._decoder: Decoder | None = None
        self._is_aborted = False

    def run(self) -> Content:
        request, jobs, self._jobs = self._request, self._jobs, ()
        with self._service.decoders.borrow() as decoder:
            decoder.start()
        files = [job.wait() for job in jobs]
        if request.is_comparison and not request.newer:
            if not os.path.isfile(request.entry.path):
                return NoPreview(_("There is no current file to compare with."))
            files.append(self._service.browse.read_disk(request.entry.path, request.max_bytes + 1))
            if request.exceeds(len(files[1])):
                return NoPreview(previews.too_large(request))
        if request.is_comparison and files[0] == files[1]:
            return NoPreview(previews.no_differences(request, *files))
        with self._service.decoders.borrow() as decoder:
            try:
                self._decoder = decoder
                return NoPreview("") if self._is_aborted else _decode(decoder, request, files)
            except UndecodableError as error:
                return NoPreview(previews.refusal(error.why))
            finally:
                with self._lock:  # Once it is given back, the decoder works for others.
                    self._decoder = None

    def abort(self) -> None:
        with self._lock:
            self._is_aborted = True
            if self._decoder:
                self._decoder.abort()


def _decode(decoder: "Decoder", request: Request, files: list[bytes]) -> Content:
    if request.format is Format.PICTURE:
        return Pictures(tuple(decoder.picture(data, request.box) for data in files))
    if request.format is Format.PDF:
        pages = [decoder.page(data, request.page, request.box) for data in files]
        most = max(one.pages for one in pages)
        number = min(request.page, most - 1)
        return Pictures(tuple(one if number < one.pages else None for one in pages), most)
    if not request.is_comparison:
        text = decoder.text(files[0], request.characters, request.is_office)
        return text if text.text.strip() else NoPreview(_("This file holds no text."))
    differences = decoder.differences(files[0], files[1], request.is_office)
    return differences if differences.rows else NoPreview(previews.no_differences(request, *files))
