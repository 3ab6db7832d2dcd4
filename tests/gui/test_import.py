"""Importing and exporting in the window."""

from app.domain.destination import PasswordStorage
from app.domain.run import Outcome
from tests.support import PASSWORD, stock
from tests.support.settings_files import borgmatic_config, pika_backup, save, vorta_profile


def test_set_up_offers_what_it_finds(user, service, source, home, tmp_path, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    away, drive = tmp_path / "away", tmp_path / "drive"
    stock.borg(away, "init", "--encryption=repokey")
    backups = [pika_backup(source, drive), pika_backup(source, "/nowhere", title="Old & <b>")]
    save(home / ".config/pika-backup/backup.json", backups)
    user.launch()
    user.read("Found on this computer: Pika Backup")
    user.click("Import from Vorta, Pika or borgmatic")
    user.read("in place of these: “6 hourly”")
    assert not user.nameless_controls()
    user.click("Old && <b>")
    user.click("Import")
    user.read("The password was not imported")
    user.click("Continue")
    (plan,) = service.plans.all()
    assert plan.name == "Données"
    user.wait((home / ".config/autostart").is_dir)

    away.rename(drive)
    user.click("Back up now")
    user.read("Password needed")
    user.type("Password", "wrong", enter=True)
    user.read("That is not the password")
    user.type("Password", PASSWORD, enter=True)
    user.wait(lambda: service.history.runs(plan.id)[0].outcome is Outcome.SUCCEEDED)

    user.choose_from_plan_menu("Export settings…")
    user.pick(tmp_path / "plan.json")
    user.settle()
    (exported,) = service.imports.read(bytes(tmp_path / "plan.json"))
    assert exported.plan.settings == plan.settings
    assert not exported.plan.destinations[0].is_unopened


def test_rules_are_shown_and_uncovered_data_waits_for_an_answer(user, service, source, tmp_path):
    stock.borg(tmp_path / "drive", "init", "--encryption=repokey")
    save(source / "a/file", "x")
    more = f"zfs:\npatterns: ['+ {source}/*/file', '- {source}']"
    config = save(tmp_path / "c.yaml", borgmatic_config(f"{source}/*", tmp_path / "drive", more))
    (taken,) = service.imports.take(service.imports.read(config), PasswordStorage.NOWHERE)
    user.launch()
    user.read("Some data of the imported plan is not backed up")
    user.click("I have dealt with it")
    user.click("Confirm")
    user.wait(lambda: not service.plans.get(taken.plan.id).settings.uncovered)
    user.wait(lambda: not user.sees("Some data of the imported plan"))

    user.open_page("Files to back up")
    user.read("1 byte in 1 file")
    assert not user.nameless_controls()
    user.click("Remove these rules…")
    user.click("Remove")
    user.wait(lambda: not service.plans.get(taken.plan.id).settings.selection.borg_rules)
    user.choose_from(user.page.own.add_menu, "A list of patterns…")
    save(tmp_path / "list", "file\nhome/*/.cache\n")
    user.pick(tmp_path / "list")
    user.read("match nothing at present: “home/*/.cache”. If the list was written for Borg")


def test_a_chosen_file_is_refused_by_name_or_imported(user, service, source, tmp_path, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    save(tmp_path / "cut.json", '{"SourceFileModel": [')
    save(tmp_path / "vorta.json", vorta_profile(source, tmp_path / "drive", password=PASSWORD))
    user.launch()
    user.click("Import from Vorta, Pika or borgmatic")
    user.click("Choose a file…")
    user.pick(tmp_path / "cut.json")
    user.read("cut.json is cut short or damaged")
    user.click("Close")
    user.click("Choose a file…")
    user.pick(tmp_path / "vorta.json")
    user.read("Turn off the schedule in Vorta")
    user.click("Import")
    user.read("No keyring is running")
    assert service.plans.all() == []
    user.click("Keep in a file")
    user.wait(lambda: user.window.wizard is None)
    assert service.plans.named("Café").destinations[0].password_storage is PasswordStorage.FILE
