"""A borgmatic configuration file."""

import getpass
import os
import re
import shlex
import socket
from dataclasses import replace

from app.domain.importing import Caveat, DestinationHint, ImportCandidate, Tool
from app.domain.location import Server
from app.domain.paths import to_text
from app.domain.schedule import Frequency, Schedule
from app.importers import borgmatic_config
from app.importers.borgmatic_files import carry_selection
from app.importers.borgmatic_yaml import Loader
from app.importers.draft import Draft
from app.importers.fields import Fields
from app.importers.retention import PERIODS, carry_retention
from app.importers.ssh_options import with_ssh_command

_HOLDS_DATA = re.compile(r".*_databases|btrfs|zfs|lvm|read_special|keep_exclude_tags")
_ONLY_ABOUT_BORGMATIC = re.compile(
    r"archive_name_format|match_archives|prefix|color|.*verbosity|log_.*|progress|.*statistics"
    r"|list_details|.*_list_format|lock_wait|retries|retry_wait|source_directories_must_exist"
)
_LONGEST_PASSWORD_COMMAND = 1000
_AROUND = ("everything", "actions", "backup")


def read(path: bytes) -> ImportCandidate:
    loader = Loader(path)
    config = borgmatic_config.load(loader, path)
    stem = os.path.splitext(os.path.basename(to_text(path)))[0]
    draft = Draft(Tool.BORGMATIC, path, "" if stem == "config" else stem)
    base = os.path.expanduser(config.text("working_directory"))
    base = os.path.normpath(base) if os.path.isabs(base) else ""
    carry_selection(draft, config, loader, base)
    _destinations(draft, config, base)
    skipped = config.texts("skip_actions")
    if "create" not in skipped:
        draft.schedule = Schedule(Frequency.DAILY)
        draft.note(Caveat.NO_SCHEDULE)
    within = config.text("keep_within")
    counts = {period: config.number(f"keep_{period}") for period in PERIODS}
    if "prune" not in skipped:
        carry_retention(draft, within, counts)
    draft.set_compression(config.text("compression"))
    _commands(draft, config, base)
    for option in config.unread():
        if config.raw(option) in ("false", "False") or _ONLY_ABOUT_BORGMATIC.fullmatch(option):
            continue
        holds_data = _HOLDS_DATA.fullmatch(option)
        draft.note(Caveat.DATA_NOT_COVERED if holds_data else Caveat.OPTION, option)
    return draft.finish()


def _destinations(draft: Draft, config: Fields, base: str) -> None:
    password = config.text("encryption_passphrase")
    if password.startswith("{credential "):
        draft.note(Caveat.OPTION, "encryption_passphrase: {credential}")
        password = ""
    command = config.text("encryption_passcommand").strip()
    # The user has to approve the command, so all of it must be visible.
    if not command.isprintable() or len(command) > _LONGEST_PASSWORD_COMMAND:
        draft.note(Caveat.OPTION, "encryption_passcommand")
        command = ""
    hint = DestinationHint(password=password or None, password_command="" if password else command)
    ssh_command, remote_borg = config.text("ssh_command"), config.text("remote_path")
    limit = config.number("upload_rate_limit", config.number("remote_rate_limit"))
    for item in config.items("repositories"):
        repository = Fields(item if isinstance(item, dict) else {"path": item}, config.path)
        address = _with_placeholders(repository.text("path"))
        for option in repository.unread():
            if option not in ("label", "encryption", "make_parent_directories"):
                draft.note(Caveat.OPTION, f"repositories: {option}")
        if address and (where := draft.locate(address, base)):
            if isinstance(where, Server):
                where = replace(
                    with_ssh_command(draft, where, ssh_command),
                    remote_borg=remote_borg or None,
                    upload_limit=limit * 1024 if limit > 0 else None,
                )
            draft.add_destination(where, hint)


def _with_placeholders(address: str) -> str:
    """Fills in those of Borg's placeholders that do not change from one run to the next."""
    address = address.replace("{hostname}", socket.gethostname().partition(".")[0])
    return address.replace("{user}", getpass.getuser()) if "{user}" in address else address


def _commands(draft: Draft, config: Fields, base: str) -> None:
    before = [line for step in _AROUND for line in config.texts(f"before_{step}")]
    after = _unless_failed([*config.texts("after_backup"), *config.texts("after_actions")])
    after += config.texts("after_everything")
    on_failure = config.texts("on_error")
    for hook in config.groups("commands"):
        lines, actions, states = hook.texts("run"), hook.texts("when"), hook.texts("states")
        if actions and "create" not in actions:
            draft.note(Caveat.OPTION, f"commands: when: {', '.join(actions)}")
        elif "before" in hook:
            before += lines
        elif hook.text("after") == "error" or states == ["fail"]:
            on_failure += lines
        else:
            after += _unless_failed(lines) if states == ["finish"] else lines
    start = [f"cd {shlex.quote(base)}"] if base else []
    draft.set_commands(*("\n".join(c and start + c) for c in (before, after, on_failure)))


def _unless_failed(lines: list[str]) -> list[str]:
    """Our "after" also runs after a failure, but these lines may report success to a monitor."""
    return lines and ['if [ "$HAYPILE_OUTCOME" = succeeded ]; then', *lines, "fi"]
