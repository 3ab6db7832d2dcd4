"""What each program's settings become."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import time

import pytest
from borg.helpers import replace_placeholders

from app.desktop.folders import Folders
from app.domain.importing import Caveat, ImportNote
from app.domain.location import DriveFolder, Server
from app.domain.plan import Preset, Selection
from app.domain.schedule import Frequency, Retention, Schedule
from app.importers import reading
from tests.support.settings_files import (
    borgmatic_config,
    open_vorta_database,
    pika_backup,
    save,
    vorta_profile,
)
from tests.support.trees import snapshot

VORTA = vorta_profile("/data/Élèves", "/media/usb/borg")
PIKA = pika_backup("Élèves", "/media/usb/borg", "ab" * 32)
BORGMATIC = borgmatic_config("/data/Élèves", "/media/usb/borg")


def meaning(candidates):
    return [(c.plan.settings, c.plan.destinations, c.notes, c.hints) for c in candidates]


def subjects(candidate, caveat):
    return [note.subject for note in candidate.notes if note.caveat is caveat]


def test_vorta(read):
    (found,) = read(VORTA)
    settings = found.plan.settings
    assert (settings.name, settings.compression, found.notes) == ("Café", "zstd,8", ())
    assert settings.selection == Selection(
        ("/data/Élèves".encode(),),
        patterns=("fm:*.iso", "sh:**/Téléchargements/*.part"),
        presets=(Preset.NOBACKUP,),
    )
    assert settings.schedule == Schedule(Frequency.HOURS, 48, needs_unmetered=True)
    assert settings.retention == Retention(True, 48, 0, 10, 3, 5, 4)
    assert [each.address for each in found.plan.destinations] == [b"/media/usb/borg"]


def test_vorta_on_a_server_with_presets_and_what_is_lost(read, home):
    presets = home / ".local/lib/python3.12/site-packages/vorta/assets/exclusion_presets/dev.json"
    save(presets, [{"slug": "ours", "tags": ["os:linux"], "patterns": ["fm:*/.hay"]}])
    arguments = "--remote-path=borg-1.2 --upload-ratelimit 100 --umask 027"
    profile = VORTA | {
        "repo": {"url": "ssh://u1@backup.invalid:23/./borg", "extra_borg_arguments": arguments},
        "ssh_key": "id_backup",
        "exclude_patterns": None,
        "exclude_if_present": "[x] CACHEDIR.TAG\n[x] .skip",
        "schedule_mode": "fixed",
        "schedule_fixed_hour": 0,
        "schedule_fixed_minute": 5,
        "prune_on": False,
        "compression": "lzma,6",
        "pre_backup_cmd": "sync",
        "ExclusionModel": [{"name": slug, "source": "preset"} for slug in ("ours", "unknown")],
    }
    (found,) = read(profile)
    settings, key = found.plan.settings, bytes(home / ".ssh/id_backup")
    server = Server("backup.invalid", "/./borg", "u1", 23, key, "borg-1.2", 102_400)
    assert found.plan.destinations[0].location == server
    assert settings.selection.patterns == ("fm:*/.hay",)
    assert settings.selection.presets == (Preset.CACHEDIR_TAG,)
    assert (settings.schedule.frequency, settings.schedule.at) == (Frequency.DAILY, time(0, 5))
    assert not settings.retention.enabled
    assert settings.commands.before.endswith("\nsync")
    assert found.notes == (
        ImportNote(Caveat.PRESET, "unknown"),
        ImportNote(Caveat.MARKER, ".skip"),
        ImportNote(Caveat.COMPRESSION, "lzma,6"),
        ImportNote(Caveat.COMMANDS),
        ImportNote(Caveat.OPTION, "--umask 027"),
    )


@pytest.mark.parametrize(("version", "presets"), [(19, (Preset.NOBACKUP,)), (23, ())])
def test_a_bare_marker_counts_only_for_a_vorta_that_used_it(read, tmp_path, version, presets):
    profile = VORTA | {"exclude_if_present": ".nobackup", "ExclusionModel": []}
    with closing(open_vorta_database(tmp_path / "settings.db", profile)) as database:
        database.execute(f"CREATE TABLE schemaversion AS SELECT {version} AS version")
    exported = profile | {"SchemaVersion": {"version": version}}
    for content in (exported, (tmp_path / "settings.db").read_bytes()):
        assert read(content)[0].plan.settings.selection.presets == presets


@pytest.mark.parametrize(
    ("more", "uncovered"),
    [
        ("zfs:\nbtrfs: {}\nlvm: {snapshot_size: 5G}", ("btrfs", "zfs", "lvm")),
        ("hooks:\n  zfs:", ("zfs",)),
        ("influxdb_databases: [{name: a}]", ("influxdb_databases",)),
        ("patterns_from: [gone]", ("gone",)),
        ("patterns: ['+ re:(']", ("+ re:(",)),
        ("extra_borg_options: {create: --x secret, prune: -v}", ("extra_borg_options: create",)),
        ('before_backup: ["dump\\u200b"]', ("commands",)),
        ("read_special: false\nhealthchecks: {ping_url: x}", ()),
    ],
)
def test_data_that_cannot_be_covered_stays_with_the_plan(read, more, uncovered):
    assert read(BORGMATIC + more)[0].plan.settings.uncovered == uncovered


def test_vortas_own_arguments_are_followed_or_stay_with_the_plan(read):
    repo = VORTA["repo"] | {"create_backup_cmd": "-x --exclude-caches --pattern=+secret"}
    settings = read(VORTA | {"repo": repo})[0].plan.settings
    assert settings.selection.one_file_system
    assert Preset.CACHEDIR_TAG in settings.selection.presets
    assert settings.uncovered == ("borg create --pattern",)


def test_vortas_commands_get_its_variables(read):
    command = "false; echo $repo_url $profile_name $profile_slug $returncode"
    after = read(VORTA | {"post_backup_cmd": command})[0].plan.settings.commands.after
    ours = {"HAYPILE_DESTINATION": "/b", "HAYPILE_PLAN": "P", "HAYPILE_OUTCOME": "failed"}
    said = subprocess.check_output(["bash", "-e", "-c", after], env=os.environ | ours, text=True)
    assert said == "/b P cafe 2\n"


def test_placeholders_are_filled_in_as_by_borg(read):
    path = "/b/{hostname}/{fqdn}/{reverse-fqdn}/{user}/{borgmajor}/{{user}}"
    for content in (borgmatic_config("/a", f"'{path}'"), vorta_profile("/a", path)):
        assert read(content)[0].plan.destinations[0].address.decode() == replace_placeholders(path)
    (changing,) = read(borgmatic_config("/a", "'/b/{now:%Y}'"))
    assert subjects(changing, Caveat.DESTINATION) == ["/b/{now:%Y}"]
    (remote,) = read(borgmatic_config("/a", "nas.invalid:b", "remote_path: borg{borgmajor}"))
    assert remote.plan.destinations[0].location.remote_borg == "borg1"


def test_a_passphrase_in_a_credential_file_becomes_a_command_to_approve(read):
    (found,) = read(BORGMATIC + "encryption_passphrase: '{credential file \"/a b\"}'")
    assert found.to_approve == ((Caveat.PASSWORD_COMMAND, "cat '/a b'"),)


def test_the_database_of_a_running_vorta_reads_like_its_exports_and_stays_as_it_is(read, home):
    profiles = [VORTA, VORTA | {"name": "Work", "SourceFileModel": [{"dir": "/srv"}]}]
    path = home / ".local/share/Vorta/settings.db"
    with closing(open_vorta_database(path, *profiles)):
        before = snapshot(home)
        assert reading.usual_files(Folders.from_environment())[0] == bytes(path)
        found = reading.read(bytes(path), Folders.from_environment())
        assert snapshot(home) == before
    assert meaning(found) == meaning(read(profiles[0]) + read(profiles[1]))


def test_pika(read, home):
    drive = {"volume_uuid": "outer", "volume_uuid_identifier": "inner", "mount_name": "USB"}
    old_pattern = {"Fnmatch": {"Unix": list(b"*.tmp")}}
    changes = {"repo": PIKA["repo"] | drive, "exclude": [*PIKA["exclude"], old_pattern]}
    remote = {"title": "", "repo": {"type": "Remote", "uri": "me@nas.invalid:b", "settings": None}}
    weekly = {"enabled": True, "frequency": {"Weekly": {"preferred_weekday": "Wed"}}}
    found, other = read(
        [PIKA | changes | {"include": ["", "/srv"]}, PIKA | remote | {"schedule": weekly}]
    )
    settings, (destination,) = found.plan.settings, found.plan.destinations
    assert settings.selection == Selection(
        (bytes(home), b"/srv"),
        (bytes(home / ".local/share/Trash"), bytes(home / "Vidéos")),
        ("fm:*.iso", "fm:*.tmp"),
        presets=(),
    )
    assert settings.schedule == Schedule(
        Frequency.DAILY, at=time(17, 30), needs_mains=True, needs_unmetered=True
    )
    assert settings.retention == Retention(True, 1, 6, 7, 4, 3, 1)
    assert found.notes == (ImportNote(Caveat.RETENTION, "6 hourly"),)
    assert (destination.address, destination.drive) == (
        b"/media/usb/borg",
        DriveFolder(b"/media/usb/borg", "inner", "USB", b"borg"),
    )
    assert destination.accepts("ab" * 32)
    assert not destination.accepts("cd" * 32)
    assert other.plan.name == "nas.invalid"
    assert other.plan.destinations[0].location == Server("nas.invalid", "/./b", "me")
    assert other.plan.settings.schedule.weekday == 2


def test_borgmatic_with_sections_includes_constants_and_variables(read, tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "sam")
    save(tmp_path / "common.yaml", "retention:\n  keep_weekly: 2\n  keep_daily: 99\n")
    save(tmp_path / "excludes", "\ufeff# old\r\n*.bak\r\n")
    (found,) = read(
        """
        <<: !include common.yaml
        constants: {top: /srv}
        location:
          source_directories: ["{top}/${WHO}", relative]
          repositories: ["me@nas.invalid:borg", "sftp://me:secret@nas.invalid/b"]
          exclude_from: [excludes, gone]
          exclude_caches: true
          one_file_system: yes
        storage:
          encryption_passphrase: 0123
          ssh_command: ssh -i /keys/id -p 2222 -o ProxyCommand=jump
        retention: {keep_daily: 5, keep_within: 1w, keep_yearly: 7}
        hooks:
          before_backup: ["echo $TOKEN ${WHO}"]
          after_backup: [report]
          postgresql_databases: [{name: shop, password: secret}]
          healthchecks: {ping_url: "https://example.invalid/secret"}
        """
    )
    settings = found.plan.settings
    assert settings.selection == Selection(
        (b"/srv/sam",), (), ("fm:*.bak",), (Preset.CACHEDIR_TAG,), one_file_system=True
    )
    assert settings.retention == Retention(True, 168, 0, 5, 2, 0, 7)
    assert [each.location for each in found.plan.destinations] == [
        Server("nas.invalid", "/./borg", "me", 2222, b"/keys/id")
    ]
    assert found.hints[0][1].password == "0123"
    assert settings.commands.before == "echo $TOKEN ${WHO}"
    assert settings.commands.after == 'if [ "$HAYPILE_OUTCOME" = succeeded ]; then\nreport\nfi'
    assert [each.name for each in settings.commands.outputs] == ["postgresql-shop.dump"]
    assert settings.uncovered == ("relative",)
    assert subjects(found, Caveat.SOURCE) == ["relative"]
    assert subjects(found, Caveat.EXCLUSION_FILE) == ["gone"]
    assert subjects(found, Caveat.DESTINATION) == ["sftp://me@nas.invalid/b"]
    assert subjects(found, Caveat.OPTION) == ["ssh -o ProxyCommand=jump"]
    assert subjects(found, Caveat.HEARTBEAT) == ["https://example.invalid"]
    assert "secret" not in repr(found)
    assert "0123" not in repr(found.hints[0][1])


@pytest.mark.parametrize("address", ["-oProxyCommand=x:repo", "ssh://-F/repo", "a b@c:repo"])
def test_an_address_never_becomes_an_option(read, address):
    (found,) = read(vorta_profile("/data", address))
    assert not found.importable
    assert subjects(found, Caveat.DESTINATION) == [address]


@pytest.mark.parametrize(
    ("clean", "with_blanks"),
    [
        (VORTA, VORTA | {"WifiSettingModel": None, "password": "", "schedule_fixed_hour": ""}),
        ([PIKA], [PIKA | {"user_scripts": None, "exclude": [None, "", *PIKA["exclude"]]}, None]),
        (BORGMATIC, BORGMATIC + "keep_weekly:\ncompression: ''\nhooks:\npatterns:\n  -\n"),
    ],
    ids=["vorta", "pika", "borgmatic"],
)
def test_a_file_as_people_save_it_gives_the_same_plan(read, clean, with_blanks):
    text = clean if isinstance(clean, str) else json.dumps(clean, indent=1, ensure_ascii=False)
    expected = meaning(read(clean))
    assert "Élèves".encode() in expected[0][0].selection.sources[0]
    for saved in ("\ufeff" + text, text.replace("\n", "\r\n"), f"\n{text}\n\n", with_blanks):
        assert meaning(read(saved)) == expected


def test_accents_do_not_depend_on_the_locale(tmp_path):
    save(tmp_path / "Élèves/a", "")
    files = [save(tmp_path / "v", VORTA), save(tmp_path / "p", [PIKA])]
    files.append(save(tmp_path / "b", borgmatic_config(f"{tmp_path}/Élèves/*", "/é")))
    script = (
        "import os, sys; from app.importers.reading import Folders, read\n"
        "for file in map(os.fsencode, sys.argv[1:]):\n"
        " print(read(file, Folders.from_environment())[0].plan.settings.selection.sources)"
    )
    in_ascii = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    lines = subprocess.check_output([sys.executable, "-c", script, *files], env=in_ascii, text=True)
    assert lines.count(r"/\xc3\x89l\xc3\xa8ves") == 3
