"""borgmatic's databases, as commands whose output is backed up."""

import re
import shlex
from itertools import count

from app.desktop import database_passwords
from app.desktop.folders import Folders
from app.domain.commands import Output
from app.domain.errors import HaypileError
from app.domain.importing import Caveat
from app.importers import borgmatic_credentials as credentials
from app.importers.draft import Draft
from app.importers.dump_scripts import WRITERS, CannotDumpError, Dump
from app.importers.fields import Fields

_NOT_ABOUT_THE_DUMP = re.compile(r".*restore.*|analyze_options|password_transport|label")
_LONGEST_NAME = 64


def carry_databases(draft: Draft, config: Fields, base: str, folders: Folders) -> None:
    for kind in WRITERS:
        for entry in config.groups(f"{kind}_databases"):
            # A name can be a connection string, with a password in it.
            name = entry.text("name")
            name = "database" if re.search("=|://", name) else name
            setting = f"{kind}_databases: {name}"
            try:
                _Database(draft, config, entry, base, folders).carry(kind, name, setting)
            except (CannotDumpError, HaypileError):
                draft.note_uncovered(setting)


class _Database:
    def __init__(self, draft: Draft, config: Fields, entry: Fields, base: str, folders: Folders):
        self._draft, self._config, self._entry = draft, config, entry
        self._base, self._folders = base, folders

    def carry(self, kind: str, name: str, setting: str) -> None:
        draft, entry = self._draft, self._entry
        if not name:
            raise CannotDumpError
        user, password = entry.text("username"), entry.text("password")
        lines = [f"cd {shlex.quote(self._base)}"] if self._base else []
        if credentials.is_credential(user):
            lines.append(f"user=$({self._reading(user)})")
        user = '"$user"' if credentials.is_credential(user) else user and shlex.quote(user)
        dump = Dump(entry, user, bool(password), self._base)
        WRITERS[kind](dump)
        place = entry.text("label") or entry.text("container") or entry.text("hostname")
        file_name = self._unused_name((kind, place, name), dump.ending)
        is_ours_to_keep = password and not credentials.is_credential(password)
        if is_ours_to_keep:
            file = database_passwords.file_for(self._folders, draft.plan_id, file_name)
            lines.append(f"password=$(cat {shlex.quote(str(file))})")
        elif password:
            lines.append(f"password=$({self._reading(password)})")
        draft.add_output(Output(file_name, "\n".join(lines + dump.lines)))
        if is_ours_to_keep:
            draft.database_passwords[file_name] = password
        if dump.changes_format:
            draft.note(Caveat.DUMP_FORMAT, file_name)
        for option in entry.unread():
            if not _NOT_ABOUT_THE_DUMP.fullmatch(option):
                draft.note(Caveat.OPTION, f"{setting}: {option}")

    def _reading(self, credential: str) -> str:
        if not (command := credentials.command_for(credential, self._config, self._base)):
            raise CannotDumpError
        return command

    def _unused_name(self, parts: tuple[str, ...], ending: str) -> str:
        plain = (re.sub(r"[^\w.-]", "_", part).encode() for part in parts)
        words = (part[:_LONGEST_NAME].decode(errors="ignore") for part in plain)
        stem, taken = "-".join(filter(None, words)), {each.name for each in self._draft.outputs}
        names = (f"{stem}-{n}.{ending}" if n > 1 else f"{stem}.{ending}" for n in count(1))
        return next(name for name in names if name not in taken)
