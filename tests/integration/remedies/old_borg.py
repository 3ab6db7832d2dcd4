"""Makes a repository look as Attic or an early Borg left it. Neither runs on today's Python."""

import contextlib

import borg.logger
from borg.helpers import Manifest, msgpack
from borg.repository import Repository

from tests.support import damage


def remove_signature(folder, archive):
    """Borg has signed archives since 1.0.9."""
    with _changing(folder) as (repository, manifest, key):
        old = manifest.archives[archive]
        packed = _without_signature(key.decrypt(old.id, repository.get(old.id)))
        repository.delete(old.id)
        repository.put(key.id_hash(packed), key.encrypt(packed))
        manifest.archives[archive] = (key.id_hash(packed), old.ts)
        manifest.write()


def turn_into_attic(folder, archive):
    """Attic signed nothing, and began its files with its own name."""
    remove_signature(folder, archive)
    with _changing(folder) as (repository, _, key):
        signed = key.decrypt(None, repository.get(damage.MANIFEST))
        repository.put(damage.MANIFEST, key.encrypt(_without_signature(signed)))
    for file in (*damage.segment_files(folder), damage.index_file(folder)):
        file.write_bytes(file.read_bytes().replace(b"BORG_", b"ATTIC", 1))
    for file in folder.glob("integrity.*"):
        file.unlink()


def _without_signature(packed):
    fields = msgpack.unpackb(packed)
    del fields[b"tam"]
    return msgpack.packb(fields)


@contextlib.contextmanager
def _changing(folder):
    borg.logger.configured = True
    with Repository(str(folder), exclusive=True) as repository:
        yield repository, *Manifest.load(repository, Manifest.NO_OPERATION_CHECK)
        repository.commit(compact=False)
