"""The passwords that Vorta and Pika Backup keep in a real gnome-keyring come along."""

from contextlib import closing

import secretstorage

from app.domain.destination import PasswordStorage
from app.domain.importing import Caveat
from app.domain.run import Outcome
from app.locations import on_disk
from tests.support import stock
from tests.support.settings_files import open_vorta_database, pika_backup, save, vorta_profile

SECRET = "pïle of hay 🌾"


def test_they_are_copied_and_left_in_place(
    desktop, session_bus, service, back_up, source, home, tmp_path, monkeypatch
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    desktop.start_keyring()
    here, away, later = (tmp_path / name for name in ("here", "away", "later"))
    for repository in (here, away):
        stock.borg(repository, "init", "--encryption=repokey", password=SECRET)
    away_id = on_disk.repository_id(bytes(away))
    unknown = vorta_profile(source, tmp_path / "unknown", name="Unknown")
    database = home / ".local/share/Vorta/settings.db"
    open_vorta_database(database, vorta_profile(source, here), unknown).close()
    save(home / ".config/pika-backup/backup.json", [pika_backup(source, later, away_id)])
    theirs = [
        {"application": "Vorta", "service": "vorta-repo", "repo_url": str(here)},
        {"repo-id": away_id},
    ]
    with closing(secretstorage.dbus_init()) as bus:
        collection = secretstorage.get_default_collection(bus)
        items = [collection.create_item("Theirs", each, SECRET.encode()) for each in theirs]
        found, _problems = service.imports.find()
        taken = service.imports.take([each for each in found if each.tool != "borgmatic"])
        lacking = [c.plan.name for c in taken if Caveat.PASSWORD in (n.caveat for n in c.notes)]
        assert lacking == ["Unknown"]
        away.rename(later)
        for name in ("Café", "Données"):
            assert back_up(service.plans.named(name)).run.outcome is Outcome.SUCCEEDED
            assert (
                service.plans.named(name).destinations[0].password_storage
                is PasswordStorage.KEYRING
            )
        assert [item.get_secret().decode() for item in items] == [SECRET, SECRET]
        ours = collection.search_items({"service": "haypile"})
        assert {item.get_attributes()["username"] for item in ours} == {
            on_disk.repository_id(bytes(here)),
            away_id,
        }
