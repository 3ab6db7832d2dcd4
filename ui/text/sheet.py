"""The recovery sheet: where the backups are, their key, and how stock Borg restores them."""

import os
import shlex
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from app.domain.destination import Destination
from app.domain.key_text import as_paper
from app.domain.keys import ExportedKey
from app.domain.location import Server
from app.domain.plan import Plan, Role
from ui.text import formats
from ui.text.translate import _

_CHARACTERS_A_PIECE = 60


class Style(Enum):
    TITLE = auto()
    HEADING = auto()
    TEXT = auto()
    CODE = auto()
    """Typed exactly as it stands, so never wrapped."""


class Paragraph(NamedTuple):
    style: Style
    text: str


def sheet(plan: Plan, destination: Destination, key: ExportedKey, now: datetime) -> list[Paragraph]:
    made = _("For the plan “{plan}”, as of {date}. Keep it away from the computer.")
    about_key = (
        _("The backups hold a copy of this key, so you need it only if Borg cannot find that.")
        if key.in_repository
        else _("The backups do not hold this key. Before you restore, you have to import it.")
    )
    typing = _(
        "For Haypile, type the lines below into a text file. For Borg, run the “export” above "
        "and then this command, which asks for them:"
    )
    return [
        Paragraph(Style.TITLE, _("Haypile recovery sheet")),
        Paragraph(
            Style.TEXT, made.format(plan=formats.text(plan.name), date=now.astimezone().date())
        ),
        Paragraph(Style.HEADING, _("Where the backups are")),
        Paragraph(Style.TEXT, _where(destination)),
        Paragraph(Style.HEADING, _("Password")),
        Paragraph(Style.TEXT, _("Nothing opens without it. Write it here, or where you keep it:")),
        Paragraph(Style.CODE, "\n" + "_" * _CHARACTERS_A_PIECE),
        Paragraph(Style.HEADING, _("Restoring with Haypile")),
        Paragraph(Style.TEXT, _("Start Haypile, and choose “I already have a backup”.")),
        Paragraph(Style.HEADING, _("Restoring with Borg alone")),
        Paragraph(Style.TEXT, _("With BorgBackup 1.2 or 1.4, this restores the newest backup:")),
        Paragraph(Style.CODE, "\n".join(_commands(plan, destination))),
        Paragraph(Style.HEADING, _("The key")),
        Paragraph(Style.TEXT, f"{about_key} {typing}"),
        Paragraph(Style.CODE, "borg key import --paper ::"),
        Paragraph(Style.CODE, "\n".join(["", *as_paper(key)])),
    ]


def as_text(blocks: list[Paragraph]) -> str:
    return "\n\n".join(block.text for block in blocks) + "\n"


def _where(destination: Destination) -> str:
    if isinstance(destination.location, Server):
        text = _("On the server {place}. To reach it you also need an SSH key that it accepts.")
    elif destination.drive:
        text = _(
            "On the drive “{drive}”, last seen at {place}. "
            "Another computer may show the drive under another path."
        )
    else:
        text = _("In the folder {place}")
    return text.format(
        place=formats.name(destination.address), drive=formats.name(destination.name)
    )


def _commands(plan: Plan, destination: Destination) -> list[str]:
    server = destination.location if isinstance(destination.location, Server) else None
    ours = "" if plan.role is Role.FOREIGN else f" -a '{plan.id}-*'"
    settings = [f"export BORG_REPO={_quoted(destination.address)}"]
    if server and server.remote_borg:
        settings.append(f"export BORG_REMOTE_PATH={_quoted(os.fsencode(server.remote_borg))}")
    return [
        *settings,
        f"newest=$(borg list --short --last 1{ours})",
        'mkdir restored && cd restored && borg extract --sparse "::$newest"',
    ]


def _quoted(raw: bytes) -> str:
    """Quotes for bash, in pieces that fit the page, and escapes what is ambiguous in print."""
    pieces = (raw[at : at + _CHARACTERS_A_PIECE] for at in range(0, len(raw), _CHARACTERS_A_PIECE))
    return "\\\n".join(map(_piece, pieces))


def _piece(raw: bytes) -> str:
    text = raw.decode("latin-1")
    if text.isascii() and text.isprintable() and "  " not in text:
        return shlex.quote(text)
    plain = (c if "!" <= c <= "~" and c not in "\\'" else f"\\x{ord(c):02x}" for c in text)
    return f"$'{''.join(plain)}'"
