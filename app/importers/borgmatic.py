"""A borgmatic configuration file."""

import os
import re
from dataclasses import replace

from app.desktop.folders import Folders
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, Tool
from app.domain.location import Server
from app.domain.paths import to_path, to_text
from app.domain.schedule import Frequency, Schedule
from app.importers import borgmatic_config, borgmatic_credentials
from app.importers.borgmatic_databases import carry_databases
from app.importers.borgmatic_files import carry_selection
from app.importers.borgmatic_heartbeat import carry_heartbeat
from app.importers.borgmatic_hooks import carry_hooks
from app.importers.borgmatic_yaml import Loader
from app.importers.draft import Draft
from app.importers.fields import Fields
from app.importers.retention import PERIODS, carry_retention
from app.importers.ssh_options import with_ssh_command

_HOLDS_DATA = re.compile(r".*_databases|read_special|keep_exclude_tags")
_SNAPSHOTS = ("btrfs", "zfs", "lvm")
_ONLY_ABOUT_BORGMATIC = re.compile(
    r"archive_name_format|match_archives|prefix|color|.*verbosity|log_.*|progress|.*statistics"
    r"|list_details|.*_list_format|lock_wait|retries|retry_wait|source_directories_must_exist"
)
_LONGEST_PASSWORD_COMMAND = 1000
_KEY_PLACES = {
    "borg_key_file": "",
    "borg_keys_directory": "",
    "borg_config_directory": "/keys",
    "borg_base_directory": "/.config/borg/keys",
}


def read(path: bytes, folders: Folders) -> ImportCandidate:
    loader = Loader(path)
    config = borgmatic_config.load(loader, path)
    stem = os.path.splitext(os.path.basename(to_text(path)))[0]
    draft = Draft(Tool.BORGMATIC, path, "" if stem == "config" else stem)
    base = os.path.expanduser(config.text("working_directory"))
    base = os.path.normpath(base) if os.path.isabs(base) else ""
    carry_selection(draft, config, loader, base)
    labels = _destinations(draft, config, base)
    skipped = config.texts("skip_actions")
    if "create" not in skipped:
        draft.schedule = Schedule(Frequency.DAILY)
        draft.note(Caveat.NO_SCHEDULE)
    within = config.text("keep_within")
    counts = {period: config.number(f"keep_{period}") for period in PERIODS}
    if "prune" not in skipped:
        carry_retention(draft, within, counts)
    draft.set_compression(config.text("compression"))
    carry_databases(draft, config, base, folders)
    carry_hooks(draft, config, base, labels)
    carry_heartbeat(draft, config)
    draft.key_places = _key_places(config, base)
    for option in filter(config.mentions, _SNAPSHOTS):  # The bare name turns one on.
        config.raw(option)
        draft.note_uncovered(option)
    for action in config.group("extra_borg_options").unread():
        if action == "create":  # These can add files, or bring back excluded ones.
            draft.note_uncovered("extra_borg_options: create")
        else:
            draft.note(Caveat.OPTION, f"extra_borg_options: {action}")
    for option in config.unread():
        if config.raw(option) in ("false", "False") or _ONLY_ABOUT_BORGMATIC.fullmatch(option):
            continue
        if _HOLDS_DATA.fullmatch(option):
            draft.note_uncovered(option)
        else:
            draft.note(Caveat.OPTION, option)
    return draft.finish()


def _destinations(draft: Draft, config: Fields, base: str) -> list[str]:
    """Returns the repositories' labels."""
    password = config.text("encryption_passphrase")
    command = config.text("encryption_passcommand").strip()
    if borgmatic_credentials.is_credential(password):
        command = command or borgmatic_credentials.command_for(password, config, base) or ""
        password = ""
        if not command:
            draft.note(Caveat.OPTION, "encryption_passphrase: {credential}")
    # The user has to approve the command, so all of it must be visible.
    if not command.isprintable() or len(command) > _LONGEST_PASSWORD_COMMAND:
        draft.note(Caveat.OPTION, "encryption_passcommand")
        command = ""
    hint = DestinationHint(password=password or None, password_command="" if password else command)
    ssh_command, remote_borg = config.text("ssh_command"), config.text("remote_path")
    limit = config.number("upload_rate_limit", config.number("remote_rate_limit"))
    labels = []
    for item in config.items("repositories"):
        repository = Fields(item if isinstance(item, dict) else {"path": item}, config.path)
        address = repository.text("path")
        labels.append(repository.text("label"))
        for option in repository.unread():
            if option not in ("encryption", "make_parent_directories"):
                draft.note(Caveat.OPTION, f"repositories: {option}")
        if address and (where := draft.locate(address, base)):
            if isinstance(where, Server):
                where = replace(
                    with_ssh_command(draft, where, ssh_command),
                    remote_borg=remote_borg or None,
                    upload_limit=limit * 1024 if limit > 0 else None,
                )
            draft.add_destination(where, hint)
    return labels


def _key_places(config: Fields, base: str) -> list[bytes]:
    given = ((config.text(option), below) for option, below in _KEY_PLACES.items())
    paths = (os.path.join(base, os.path.expanduser(path) + below) for path, below in given if path)
    return [to_path(path) for path in paths if os.path.isabs(path)]
