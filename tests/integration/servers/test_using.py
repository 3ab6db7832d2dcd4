"""Everything that works on a drive works on a server, with either Borg there."""

import os
import random
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.run import BackupOptions, NoteKind, Outcome
from tests.support import segments, stock
from tests.support.plans import delete_backups
from tests.support.trees import snapshot


@pytest.mark.parametrize("program", ["borg", "borg-1.2"])
def test_a_plan_lives_on_a_server(
    service, sshd, source, plan_on, back_up, view, restore, tmp_path, program
):
    noise, folder = random.Random(1), sshd.home / "my backups"
    (source / "old").write_bytes(noise.randbytes(3_000_000))
    plan = plan_on(replace(sshd.server(remote_borg=program), path="/./my backups"))
    place = plan.destinations[0].repository_id
    first = back_up(plan, BackupOptions(stock_borg=True)).run
    (source / "old").unlink()
    large = noise.randbytes(9_000_000) + bytes(30_000_000) + noise.randbytes(100)
    (source / "large").write_bytes(large)
    (source / "note").write_text("hello")
    (source / "same").write_text("hello")
    os.link(source / "note", source / "other name")
    second = back_up(plan).run
    assert (first.outcome, second.outcome) == (Outcome.SUCCEEDED, Outcome.SUCCEEDED)

    shutil.rmtree(Folders.from_environment().catalogs)
    service.browse.refresh(plan, place).wait()
    assert [each.name for each in view(plan).backups()] == [first.backup_name, second.backup_name]
    assert restore(plan, tmp_path / "ours").run.outcome is Outcome.SUCCEEDED
    assert snapshot(tmp_path / "ours/source") == snapshot(source)
    with view(plan).reading() as reader:
        entry = reader.entry(view(plan).at(None).id, os.fsencode(source / "large"))
    assert service.browse.read(plan, place, entry, 5_000_000).wait() == large[:5_000_000]
    top = Path(os.fsdecode(service.mounts.mount(plan, place).folder))
    assert (top / "latest" / source.relative_to("/") / "large").read_bytes() == large
    service.mounts.unmount(plan.id)

    before = sum(len(payload) for _, _, payload in segments.payloads(folder))
    pruned = delete_backups(service, plan, place, [first.backup_name]).wait().run
    freed = before - sum(len(payload) for _, _, payload in segments.payloads(folder))
    assert pruned.outcome is Outcome.SUCCEEDED
    assert -pruned.totals.added == pytest.approx(3_000_000, rel=0.01) == freed
    assert service.run_borg(plan, place, ["check", "--verify-data"]) == 0
    extracted = stock.extract(
        folder, second.backup_name, tmp_path / "theirs", source, program=stock.BORG_1_2
    )
    assert snapshot(extracted) == snapshot(source)
    counters = segments.counter_ranges(folder)
    assert all(a.stop <= b.start for a, b in pairwise(counters))

    segments.damage_largest_chunk(folder)
    damaged = restore(plan, tmp_path / "damaged")
    assert [(note.kind, os.path.basename(note.path)) for note in damaged.notes] == [
        (NoteKind.DAMAGED, b"large")
    ]
    assert sorted(os.listdir(tmp_path / "damaged/source")) == ["note", "other name", "same"]


def test_a_server_is_known_by_its_repository(service, sshd, source, plan_on, back_up):
    (source / "note").write_text("hello")
    (sshd.home / "files").mkdir()
    (sshd.home / "files/theirs").write_text("stays")
    plan = plan_on(sshd.server("files"))
    place = plan.destinations[0].repository_id
    assert plan.destinations[0].location == sshd.server("files/Haypile")

    (sshd.home / "files").rename(sshd.home / "renamed")
    assert back_up(plan).run.problem.reason is Reason.SERVER_LACKS_BACKUPS
    (sshd.home / "files").mkdir()
    stock.borg(sshd.home / "files/Haypile", "init", "--encryption=none")
    before = snapshot(sshd.home / "files")
    assert back_up(plan).run.problem.reason is Reason.DESTINATION_REPLACED
    assert snapshot(sshd.home / "files") == before
    with pytest.raises(HaypileError) as refusal:
        service.destinations.move(plan.id, place, sshd.server("files"))
    assert refusal.value.reason is Reason.DESTINATION_OTHER

    config = Path.home() / ".ssh/config"
    alias = f"Host renamed\nHostName 127.0.0.1\nPort {sshd.port}\nUser {sshd.user}\n"
    config.write_text(alias + config.read_text())
    renamed = replace(sshd.server("renamed", user=None, port=None), host="renamed")
    service.destinations.move(plan.id, place, renamed)
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED


def test_an_append_only_server_rolls_back_as_the_manual_says(
    service, sshd, source, plan_on, back_up, view, restore, tmp_path
):
    folder = sshd.home / 'it\'s "mine"'
    server = replace(sshd.server(), path=f"/~/{folder.name}")
    key = service.servers.client_key(server)
    sshd.authorized_keys.write_text(key.append_only_line + "\n")
    (source / "note").write_text("precious")
    # Not declared append-only here: it is the server that must hold the line.
    plan = plan_on(replace(server, key_file=key.file))
    place = plan.destinations[0].repository_id
    good = back_up(plan).run.backup_name
    last_good = int((folder / "transactions").read_text().splitlines()[-1].split()[1].rstrip(","))

    assert service.run_borg(plan, place, ["delete", f"::{good}"]) == 0
    assert service.run_borg(plan, place, ["compact", "--threshold=0"]) == 0
    service.browse.refresh(plan, place).wait()
    assert view(plan).backups() == []

    for file in folder.glob("data/*/*"):
        if int(file.name) > last_good:
            file.unlink()
    for pattern in ("hints.*", "index.*", "integrity.*"):
        for file in folder.glob(pattern):
            file.unlink()
    assert back_up(plan).run.problem.reason is Reason.DESTINATION_ROLLED_BACK
    folders = Folders.from_environment()
    shutil.rmtree(folders.borg_cache / place)
    (folders.borg_security / place / "manifest-timestamp").unlink()

    service.browse.refresh(plan, place).wait()
    assert [each.name for each in view(plan).backups()] == [good]
    assert restore(plan, tmp_path / "back").run.outcome is Outcome.SUCCEEDED
    assert (tmp_path / "back/source/note").read_text() == "precious"
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED


def test_connecting_again_leaves_a_running_plan_as_it_is(service, sshd, plan_on, back_up):
    plan = plan_on(replace(sshd.server(), upload_limit=50_000_000, append_only=True))
    back_up(plan)
    before = service.plans.get(plan.id)
    assert service.recovery.connect(sshd.server(), None, PasswordStorage.NOWHERE) == [before]
    assert service.plans.get(plan.id) == before


def test_an_account_that_allows_only_the_plain_command_takes_backups(sshd, plan_on, back_up):
    sshd.add_program(
        "strict", '[ "$*" = serve ] || { echo not allowed >&2; exit 1; }; exec borg serve'
    )
    run = back_up(plan_on(sshd.server(remote_borg="strict"))).run
    assert (run.outcome, run.totals.free) == (Outcome.SUCCEEDED, None)
