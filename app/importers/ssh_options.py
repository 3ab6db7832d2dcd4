"""What other programs pass to ssh and Borg, as far as a server's settings can hold it."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from app.domain.importing import Caveat
from app.domain.location import Address, Server
from app.domain.paths import to_path
from app.importers.draft import Draft

_WITH_VALUE = re.compile(r"(--[a-z-]+)=(.*)|(-[ipl])(.+)", re.DOTALL)


def with_borg_options(draft: Draft, where: Address, options: str | Sequence[str]) -> Address:
    for name, value in _options(draft, options):
        if not (isinstance(where, Server) and value):
            _note(draft, name, value)
        elif name == "--remote-path":
            where = replace(where, remote_borg=value)
        elif name in ("--upload-ratelimit", "--remote-ratelimit") and _is_number(value):
            where = replace(where, upload_limit=int(value) * 1024 or None)
        elif name == "--rsh":
            where = with_ssh_command(draft, where, value)
        else:
            _note(draft, name, value)
    return where


def with_ssh_command(draft: Draft, server: Server, command: str) -> Server:
    """The command itself is never run, and never repeated: it may hold a password."""
    (program, _), *options = _options(draft, command) or [("ssh", "")]
    if os.path.basename(program) != "ssh":
        draft.note(Caveat.OPTION, f"ssh: {program.partition('=')[0]}")
        return server
    for name, value in options:
        if name == "-i" and os.path.isabs(key := os.path.expanduser(value)):
            server = replace(server, key_file=to_path(key))
        elif name == "-p" and _is_number(value):
            server = replace(server, port=int(value))
        elif name == "-l" and value:
            server = replace(server, user=server.user or value)
        else:
            _note(draft, f"ssh {name}", value)
    return server


def _options(draft: Draft, options: str | Sequence[str]) -> list[tuple[str, str]]:
    try:
        words = shlex.split(options) if isinstance(options, str) else options
    except ValueError as error:
        draft.note(Caveat.OPTION, str(error))
        return []
    pairs: list[tuple[str, str]] = []
    for word in words:
        if joined := _WITH_VALUE.fullmatch(word):
            pairs.append((joined[1] or joined[3], joined[2] or joined[4] or ""))
        elif pairs and pairs[-1][0].startswith("-") and not (pairs[-1][1] or word.startswith("-")):
            pairs[-1] = pairs[-1][0], word
        else:
            pairs.append((word, ""))
    return pairs


def _note(draft: Draft, name: str, value: str) -> None:
    draft.note(Caveat.OPTION, f"{name} {value}".strip())


def _is_number(text: str) -> bool:
    return re.fullmatch("[0-9]{1,12}", text) is not None
