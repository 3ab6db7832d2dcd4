"""Damage and gaps cost their own files, are named, and never replace a good file."""

import random
import zlib

import pytest

from app.domain.errors import Reason
from app.domain.restore import Existing
from app.domain.run import NoteKind, Outcome
from tests.support import stock
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted, refused
from tests.support.privileges import obey_permissions

FILES = {name: random.Random(name).randbytes(50_000) for name in ("before", "hit", "later")}
OTHERS = {f"source/{name}": FILES[name] for name in ("before", "later")}
ENTRY_HEADER = 44  # Checksum, size, tag, id, key type and compression.


def flip_a_byte_of(data, repository, keep_checksum=False):
    """Finds it in clear: random bytes are stored as they are."""
    (segment,) = (p for p in repository.glob("data/*/*") if data in p.read_bytes())
    stored = bytearray(segment.read_bytes())
    start = stored.index(data)
    stored[start + 100] ^= 1
    if keep_checksum:
        entry = start - ENTRY_HEADER
        checked = stored[entry + 4 : start + len(data)]
        stored[entry : entry + 4] = zlib.crc32(checked).to_bytes(4, "little")
    segment.write_bytes(stored)


@pytest.fixture
def driver(service, source, tmp_path):
    driver = PlanDriver(service, tmp_path / "repository").create(
        write(source, FILES), encrypt=False
    )
    driver.add_backup()
    return driver


@pytest.mark.parametrize("keep_checksum", [False, True])
def test_a_flipped_byte_costs_one_file(driver, source, target, tmp_path, keep_checksum):
    flip_a_byte_of(FILES["hit"], tmp_path / "repository", keep_checksum)
    write(target, {"source/hit": b"today"})

    result = driver.restore(to=target, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)

    assert contents(target) == OTHERS | {"source/hit": b"today"}
    (note,) = result.details.notes
    assert (note.kind, note.path) == (NoteKind.DAMAGED, bytes(target / "source/hit"))
    assert ("checksum" in note.detail) is not keep_checksum
    with refused(Reason.REPOSITORY_DAMAGED):
        driver.read(driver.view().entry(driver.view().at(None), bytes(source / "hit")))


def test_a_file_zeroed_by_a_repair_never_gets_its_real_name(driver, source, target, tmp_path):
    flip_a_byte_of(FILES["hit"], tmp_path / "repository")
    stock.borg(driver.repository, "check", "--repair", BORG_CHECK_I_KNOW_WHAT_I_AM_DOING="YES")
    write(target, {"source/hit": b"today"})

    result = driver.restore(to=target, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)

    assert noted(result, NoteKind.DAMAGED) == [bytes(target / "source/hit")]
    zeros = bytes(len(FILES["hit"]))
    assert contents(target) == OTHERS | {"source/hit": b"today", "source/hit (damaged)": zeros}
    entry = driver.view().entry(driver.view().at(None), bytes(source / "hit"))
    with refused(Reason.REPOSITORY_DAMAGED):
        driver.read(entry)
    with refused(Reason.REPOSITORY_DAMAGED):
        driver.service.restores.open_copy(driver.plan, driver.id, entry).wait()


def test_what_a_backup_lacks_is_named_with_its_last_good_copy(
    service, source, target, tmp_path, monkeypatch
):
    write(source, {"open": b"1", "locked": b"2"})
    card = write(tmp_path / "card", {"photo": b"3"})
    driver = PlanDriver(service, tmp_path / "repository").create(source, card, encrypt=False)
    good = driver.add_backup()
    card.rename(tmp_path / "ejected")
    (source / "locked").chmod(0)
    obey_permissions(monkeypatch, tmp_path)
    driver.add_backup(Outcome.INCOMPLETE)

    result = driver.restore(to=target, outcome=Outcome.INCOMPLETE)

    assert contents(target) == {"source/open": b"1"}
    assert {(note.kind, note.path, note.detail) for note in result.details.notes} == {
        (NoteKind.NOT_IN_BACKUP, bytes(path), good.name) for path in (card, source / "locked")
    }
    assert driver.preview(to=target).missing == result.details.notes
    assert driver.preview(source / "open", to=target).missing == ()
    asked = driver.restore(card / "photo", source / "never", to=target, outcome=Outcome.INCOMPLETE)
    assert [note.detail for note in asked.details.notes] == [good.name, ""]
