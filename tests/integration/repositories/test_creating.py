"""Setting up a plan works wholly, or leaves nothing behind."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Selection, Settings
from tests.support import PASSWORD, stock
from tests.support.file_systems import small_disk
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, refused
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot

KILLED_SET_UP = """
import os, signal, sys
from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service

source, folder, fatal = sys.argv[1:]

def die_before_renaming(event, arguments):
    if event == "os.rename" and fatal in os.fsdecode(arguments[1]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_before_renaming)
settings = Settings("Home", Selection((os.fsencode(source),)))
Service().plans.create(settings, [os.fsencode(folder)], "first try", PasswordStorage.FILE)
"""


@pytest.fixture
def places(tmp_path):
    (tmp_path / "places").mkdir()
    return tmp_path / "places"


@pytest.fixture
def create(service, source, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")

    def create(*folders, password=PASSWORD, name="Home", sources=(source,), **options):
        settings = Settings(name, Selection(tuple(map(bytes, sources))))
        options = {"storage": PasswordStorage.FILE} | options
        return service.plans.create(settings, list(map(bytes, folders)), password, **options)

    return create


@pytest.fixture
def fails(create, service, places, home):
    def state():
        passwords = list(home.glob(".local/share/haypile/passwords/*"))
        return snapshot(places, metadata=False), service.plans.all(), passwords

    def fails(reason, *folders, **options):
        before = state()
        with refused(reason):
            create(*folders, **options)
        assert state() == before

    return fails


def test_bad_input_is_refused_before_anything_is_written(fails, places, source):
    write(places, {"file": b"mine"})
    new = places / "new/backups"
    fails(Reason.DESTINATION_NOT_A_FOLDER, places / "file")
    fails(Reason.DESTINATION_NOT_A_FOLDER, places / "file/below")
    for name in ("{now}", "a::b", "two\nlines"):
        fails(Reason.DESTINATION_NAME, places / name)
    fails(Reason.DESTINATION_UNWRITABLE, places / "new" / ("n" * 300))
    fails(Reason.NO_DESTINATIONS)
    fails(Reason.DESTINATION_NESTED, new, new / "inner")
    fails(Reason.DESTINATION_NESTED, new / "inner", new)
    fails(Reason.SOURCE_IN_DESTINATION, source)
    fails(Reason.NO_SOURCES, new, sources=())
    fails(Reason.SOURCE_MISSING, new, sources=[source / "absent"])
    fails(Reason.NAME_INVALID, new, name=" ")
    fails(Reason.PASSWORD_EMPTY, new, password="")
    fails(Reason.PASSWORD_NEEDED, new, password=None)
    fails(Reason.KEYRING_ABSENT, new, storage=PasswordStorage.KEYRING)


def test_an_existing_repository_is_adopted_only_with_its_password(create, fails, places):
    first = create(places / "backups")

    fails(Reason.NAME_TAKEN, places / "other", name=" Home ")
    fails(Reason.DESTINATION_NESTED, places / "backups/data/new", name="Work")
    fails(Reason.PASSWORD_WRONG, places / "backups", name="Work", password="wrong")
    # All or nothing: the first of these is made, and then removed again.
    fails(Reason.PASSWORD_WRONG, places / "a/b", places / "backups", name="Work", password="wrong")

    assert create(places / "backups", name="Work", password=None).destinations == first.destinations


def test_an_unencrypted_repository_is_not_adopted_for_an_encrypted_plan(fails, places):
    stock.borg(places / "plain", "init", "--encryption=none")
    fails(Reason.NOT_ENCRYPTED, places / "plain")


def test_an_unwritable_destination(fails, places, tmp_path, monkeypatch):
    (places / "closed").mkdir(mode=0o555)
    obey_permissions(monkeypatch, tmp_path)
    fails(Reason.DESTINATION_UNWRITABLE, places / "closed")


@needs_root
def test_a_full_destination(fails, places):
    with small_disk(places / "disk", "8k") as disk:
        fails(Reason.DESTINATION_FULL, disk / "backups")


@pytest.mark.usefixtures("real_start")
def test_a_folder_in_use_gets_a_subfolder_that_stock_borg_opens_unasked(create, places, home):
    mine = {"index.html": b"1", "data/table": b"2", "Haypile/notes": b"3"}
    write(places, mine)

    (destination,) = create(places).destinations

    assert destination.address == bytes(places / "Haypile 2")
    assert mine.items() <= contents(places).items()
    stock.borg(destination.address, "info", base=home, BORG_RELOCATED_REPO_ACCESS_IS_OK="no")


def test_several_destinations_each_get_a_repository(create, service, places):
    plan = create(places / "one", places / "two", places / "one", encrypt=False)

    assert [d.address for d in plan.destinations] == [bytes(places / n) for n in ("one", "two")]
    assert len({d.repository_id for d in plan.destinations}) == 2
    (places / "one").rename(places / "away")
    assert service.destination_choice.pick(plan, None) == plan.destinations[1]
    assert service.destination_choice.pick(plan, bytes(places / "one")) == plan.destinations[0]
    with refused(Reason.DESTINATION_UNKNOWN):
        service.destination_choice.pick(plan, bytes(places))


def kill_set_up(source, folder, before_renaming):
    command = [sys.executable, "-c", KILLED_SET_UP, source, folder, before_renaming]
    assert subprocess.run(command).returncode == -9


@pytest.mark.parametrize(
    "moment", ["/passwords/", "/config"], ids=["saving the password", "moving in"]
)
def test_a_killed_set_up_leaves_no_repository_and_can_be_repeated(
    create, service, source, places, moment
):
    kill_set_up(source, places, moment)
    assert os.listdir(places)
    assert service.plans.inspect(bytes(places)).repository_id is None

    plan = create(places)

    assert plan.destinations[0].address == bytes(places)
    assert not list(places.glob(".*"))
    PlanDriver.of(service, plan).add_backup()


def test_the_users_files_are_never_taken_for_leftovers(create, source, places):
    kill_set_up(source, places, "/passwords/")
    mine = {"data/thesis": b"years of work", "README": b"mine"}
    write(places, mine)

    assert create(places).destinations[0].address == bytes(places / "Haypile")
    assert mine.items() <= contents(places).items()


def test_two_set_ups_at_once_do_not_undo_each_other(create, places):
    def attempt(name):
        try:
            return create(places, name=name)
        except HaypileError as error:
            assert error.reason is Reason.DESTINATION_BUSY  # noqa: PT017 (either may lose)

    with ThreadPoolExecutor() as pool:
        plans = list(filter(None, pool.map(attempt, ["One", "Two"])))

    (repository_id,) = {plan.destinations[0].repository_id for plan in plans}
    assert repository_id in (places / "config").read_text()
    stock.borg(places, "check")
