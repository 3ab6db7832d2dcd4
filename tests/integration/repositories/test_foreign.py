"""Repositories that other tools wrote are read exactly, and never changed."""

import json
import os
import random
import stat
import subprocess

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.events import CatalogChanged, JobEnded, JobKind
from app.domain.plan import Role
from tests.support import PASSWORD, crafted, stock
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, refused
from tests.support.stock import BORG_1_2, BORG_1_4
from tests.support.trees import snapshot

VERSIONS = {"1.2": BORG_1_2, "1.4": BORG_1_4}


@pytest.fixture
def repository(tmp_path):
    return tmp_path / "repository"


@pytest.fixture
def borg(repository, home, tmp_path):
    """With our home folder, where a key file would be."""

    def run(*arguments, **options):
        return stock.borg(repository, *arguments, base=home, cwd=tmp_path, **options)

    return run


@pytest.fixture
def tree(source):
    text = b"".join(b"line %d\n" % number for number in range(20_000))
    noise = random.Random(1).randbytes(100_000)
    write(source, {"text": text, "sub/noise": noise, "empty": b"", "caf\udce9": b"latin"})
    os.link(source / "text", source / "sub/same text")
    (source / "link").symlink_to("sub")
    os.mkfifo(source / "pipe")
    os.link(source / "pipe", source / "same pipe")
    os.setxattr(source / "sub/noise", "user.tag", b"value")
    os.setxattr(source / "sub/noise", "user.empty", b"")
    subprocess.run(["setfacl", "-m", "u:4321:r", source / "empty"], check=True)
    return source


@pytest.mark.parametrize(
    ("version", "mode", "compression"),
    [
        ("1.4", "none", "zlib"),
        ("1.4", "repokey", "obfuscate,3,zstd,5"),
        ("1.4", "keyfile-blake2", "lzma"),
        ("1.4", "authenticated", "lz4"),
        ("1.2", "none", "obfuscate,110,lz4"),
        ("1.2", "keyfile", "auto,zlib,9"),
        ("1.2", "repokey-blake2", "zstd,10"),
        ("1.2", "authenticated-blake2", "none"),
    ],
)
def test_every_key_mode_and_compression(
    service, borg, repository, tree, tmp_path, version, mode, compression
):
    program = VERSIONS[version]
    borg("init", f"--encryption={mode}", program=program)
    borg("create", f"--compression={compression}", "::archive", "source", program=program)
    before = contents(repository)

    driver = PlanDriver.connect(service, repository)
    driver.restore(to=tmp_path / "target")

    assert (driver.plan.role, driver.plan.destinations[0].encrypted) == (
        Role.FOREIGN,
        mode != "none",
    )
    assert snapshot(tmp_path / "target/source") == snapshot(tree)
    assert contents(repository) == before


@pytest.mark.parametrize("version", VERSIONS)
def test_part_files_and_checkpoints_are_not_shown(service, borg, repository, tmp_path, version):
    program = VERSIONS[version]
    data = random.Random(1).randbytes(300_000)
    (tmp_path / "data").write_bytes(data)
    borg("init", "--encryption=none", program=program)
    # Borg takes this signal as a wish for a checkpoint, and has begun by the time it comes.
    slowly = ["sh", "-c", "head -c 200000 data; kill -USR1 $PPID; sleep 1.2; tail -c 100000 data"]
    borg(
        *("create", "--checkpoint-interval=1", "--chunker-params=fixed,4096"),
        *("--content-from-command", "--stdin-name=dump", "::whole", "--", *slowly),
        program=program,
    )
    crafted.write_archives(repository, {"later.checkpoint": [crafted.file("half")]})
    assert b".borg_part_" in borg("list", "--consider-part-files", "::whole")

    driver = PlanDriver.connect(service, repository)
    driver.restore(to=tmp_path / "target")

    assert driver.names() == ["whole"]
    assert contents(tmp_path / "target") == {"dump": data}


def test_the_format_of_borg_1_1(service, borg, repository, tmp_path):
    borg("init", "--encryption=repokey", program=BORG_1_2)
    # Every regular file was a possible master, and a time could be a string of bytes.
    master = crafted.item("old/master", stat.S_IFREG | 0o640, data=b"linked", bsdflags=0)
    late = crafted.file("old/late", b"late", mtime=(2**64).to_bytes(9, "little", signed=True))
    items = [crafted.folder("old"), master, crafted.hard_link("old/second", "old/master"), late]
    crafted.write_archives(repository, {"host-2018": items})
    metadata = json.loads(borg("info", "--json", "--last=1"))["archives"][0]
    assert metadata["chunker_params"][-4:] == [19, 23, 21, 4095]

    driver = PlanDriver.connect(service, repository)
    driver.restore(to=tmp_path / "target")

    old = tmp_path / "target/old"
    assert contents(old) == {"master": b"linked", "second": b"linked", "late": b"late"}
    assert (old / "master").stat().st_mtime_ns == crafted.MODIFIED


def test_a_key_file_is_noticed_in_a_compacted_repository_and_missed_by_name(
    service, borg, repository, home
):
    borg("init", "--encryption=keyfile")
    borg("create", "::gone", "-")
    borg("delete", "::gone")
    borg("compact", "--threshold=0")
    assert service.plans.inspect(bytes(repository)).encrypted

    (home / ".config/borg/keys").rename(home / "lost keys")
    with refused(Reason.KEY_MISSING):
        service.recovery.connect(bytes(repository), PASSWORD, PasswordStorage.NOWHERE)


def test_the_newest_is_indexed_first_and_a_restore_goes_ahead_of_the_rest(
    service, borg, repository, tmp_path
):
    borg("init", "--encryption=none")
    names = [f"day-{number:02}" for number in range(30)]
    crafted.write_archives(repository, {n: [crafted.file("diary", n.encode())] for n in names})
    (plan,) = service.recovery.connect(bytes(repository), None, PasswordStorage.NOWHERE)
    driver, first_seen, ended = PlanDriver.of(service, plan), [], []

    def listen(event):
        if isinstance(event, CatalogChanged) and not first_seen:
            first_seen.extend(driver.names())
            driver.start_restore(to=tmp_path / "target")
        if isinstance(event, JobEnded):
            ended.append(event.activity.kind)

    service.subscribe(listen)
    driver.refresh()

    assert first_seen == names[-len(first_seen) :]
    assert contents(tmp_path / "target") == {"diary": b"day-29"}
    assert ended == [JobKind.RESTORE, JobKind.INDEX]
    assert driver.names() == names


def test_an_unreadable_archive_holds_up_no_other(service, borg, repository, tmp_path):
    borg("init", "--encryption=none")
    crafted.write_archives(repository, {"good": [crafted.file("file")], "broken": None})
    (plan,) = service.recovery.connect(bytes(repository), None, PasswordStorage.NOWHERE)
    driver = PlanDriver.of(service, plan)

    with refused(Reason.REPOSITORY_DAMAGED) as caught:
        driver.refresh()

    assert "broken" in caught.value.problem.detail
    good = driver.view().at(None)
    service.browse.forget()
    driver.restore(to=tmp_path / "target", backup=good)
    assert contents(tmp_path / "target") == {"file": b"crafted"}


def test_what_others_add_remove_rename_and_recreate_is_noticed(service, borg, repository, tmp_path):
    borg("init", "--encryption=none")
    files = {n: [crafted.file("keep", n.encode()), crafted.file("drop")] for n in ("a", "b", "c")}
    crafted.write_archives(repository, files)
    driver = PlanDriver.connect(service, repository)
    removed, renamed, recreated = driver.view().backups()

    crafted.write_archives(repository, {"d": [crafted.file("keep", b"d")]})
    borg("delete", "::a")
    borg("recreate", "--exclude=drop", "::c")
    borg("rename", "::b", "renamed", program=BORG_1_2)  # Which spoils its signature.

    driver.restore(to=tmp_path / "b", backup=renamed)
    driver.restore(to=tmp_path / "c", backup=recreated)
    assert driver.names() == ["renamed", "c", "d"]
    assert contents(tmp_path / "b") == {"keep": b"b", "drop": b"crafted"}
    assert contents(tmp_path / "c") == {"keep": b"c"}
    gone = driver.start_restore(to=tmp_path / "a", backup=removed).wait()
    assert gone.details.run.problem.reason is Reason.BACKUP_UNKNOWN
