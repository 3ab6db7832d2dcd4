"""Runs the engine's reader in this process, without a repository."""

import os
from types import SimpleNamespace

from borg.crypto.key import PlaintextKey

from app.catalog import items
from app.domain.run import BackupOptions
from app.engine.backup.collector import SLOT_BYTES, Collector
from app.engine.backup.file_reader import FileReader, FolderToRead
from app.engine.backup.results import ReadFinished
from app.engine.backup.stamps import Stamper
from app.engine.repository.entries import HEADER_BYTES, Chunks
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.sealer import Sealer

_KEY_TYPE_AND_COMPRESSION = 3


def read_files(folder, names, after_each_chunk=lambda: None, **options):
    """For each name an OSError, or its data, item, stamp and doubt. All are listed as empty."""
    real = Sealer(KeyCopy.for_hashing(PlaintextKey(None)), "none")
    slot, pieces, found = memoryview(bytearray(SLOT_BYTES)), [], []

    def seal(data):
        chunk = real.seal(data if isinstance(data, int) else bytes(data))
        after_each_chunk()
        return chunk

    def exchange(results, _is_last):
        for result in results:
            if isinstance(result, Chunks):
                end = result.start
                for length in result.stored_sizes:
                    end += HEADER_BYTES + length
                    pieces.append(bytes(slot[end - length + _KEY_TYPE_AND_COMPRESSION : end]))
                continue
            if isinstance(result, ReadFinished):
                for stamp, packed in zip(result.stamps, result.packed, strict=True):
                    item = items.unpack(packed)
                    data = b"".join(pieces.pop(0) for _ in item[b"chunks"])
                    file = SimpleNamespace(data=data, item=item, stamp=stamp, doubt=result.doubt)
                    found.append(file)
                assert not pieces
            elif isinstance(result, OSError):
                found.append(result)
            pieces.clear()
        return slot

    sealer = SimpleNamespace(seal=seal, seal_anew=seal, id_hash=real.id_hash, chunk_seed=0)
    settling = int(BackupOptions().settling_seconds * 1e9)
    stamper = Stamper(b"disk", has_change_times=True, settling_ns=settling)
    place = FolderToRead(os.fsencode(folder), None, stamper, is_rotational=True)
    collector = Collector(slot, exchange)
    reader = FileReader(sealer, collector, **options)
    reader.read(place, [os.fsencode(name) for name in names], [0] * len(names))
    collector.send(is_last=True)
    return found
