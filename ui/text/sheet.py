"""The recovery sheet: where the backups are, their key, and how stock Borg restores them."""

from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from app.domain.cloud_forms import form_of
from app.domain.destination import Destination
from app.domain.key_text import as_paper
from app.domain.keys import ExportedKey
from app.domain.location import Cloud, CloudKind, Server
from app.domain.plan import Plan
from ui.text import formats, sheet_commands
from ui.text.cloud_forms import FORMS
from ui.text.translate import _

_PASSWORD_LINE = "_" * 60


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
    location = destination.location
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
        Paragraph(
            Style.TEXT,
            _("The backups cannot be opened without it. Write it here, or note where you keep it:"),
        ),
        Paragraph(Style.CODE, "\n" + _PASSWORD_LINE),
        Paragraph(Style.HEADING, _("Restoring with Haypile")),
        Paragraph(Style.TEXT, _("Start Haypile, and choose “I already have a backup”.")),
        Paragraph(Style.HEADING, _("Restoring with Borg alone")),
        *(
            _download(location, sheet_commands.folder_for(destination))
            if isinstance(location, Cloud)
            else ()
        ),
        Paragraph(Style.TEXT, _("With BorgBackup 1.2 or 1.4, this restores the newest backup:")),
        Paragraph(Style.CODE, "\n".join(sheet_commands.restoring(plan, destination))),
        Paragraph(Style.HEADING, _("The key")),
        Paragraph(Style.TEXT, f"{about_key} {typing}"),
        Paragraph(Style.CODE, "borg key import --paper ::"),
        Paragraph(Style.CODE, "\n".join(["", *as_paper(key)])),
    ]


def as_text(blocks: list[Paragraph]) -> str:
    return "\n\n".join(block.text for block in blocks) + "\n"


def _where(destination: Destination) -> str:
    if isinstance(destination.location, Cloud):
        return _in_cloud(destination.location)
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


def _in_cloud(cloud: Cloud) -> str:
    if cloud.kind is CloudKind.RCLONE:
        text = _("At {place}. On another computer, first set up that remote with “rclone config”.")
    elif cloud.key_file:
        text = _("Storage: {kind}, at {place}. You also need an SSH key that it accepts.")
    else:
        text = _(
            "Storage: {kind}, at {place}. You also need the password or key of “{user}”, which "
            "is not on this sheet."
        )
    kind, user = FORMS[form_of(cloud)].name, formats.text(cloud.user)
    return text.format(place=formats.name(cloud.address), kind=kind, user=user)


def _download(cloud: Cloud, into: str) -> list[Paragraph]:
    text = _("First download the backups with rclone, in bash. You need room for all of them.")
    if cloud.kind is CloudKind.SFTP:
        text += " " + _("Continue after the second line only if it shows the server’s fingerprint.")
    elif cloud.kind in (CloudKind.WEBDAV, CloudKind.S3) and not cloud.plain_http:
        text += " " + _(
            "If its certificate is self-signed, save it as FILE and add "
            "“--ca-cert FILE” to the last line."
        )
    commands = "\n".join(sheet_commands.downloading(cloud, into))
    return [Paragraph(Style.TEXT, text), Paragraph(Style.CODE, commands)]
