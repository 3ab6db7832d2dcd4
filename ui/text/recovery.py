"""Words for a new computer."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.errors import Reason
from app.domain.location import Cloud, Server
from app.domain.new_home import in_new_home
from app.domain.origin import Origin, Takeover
from ui.text import formats, heartbeat, runs
from ui.text.translate import _, ngettext

_MAX_HOST_LENGTH = 64

ONE_WRITER = _(
    "Only one computer backs up to a folder in the cloud. This one takes its place, and the "
    "other computer’s backups there fail from then on. Taking over removes no backup."
)


def found(newest: Backup, origin: Origin, home: bytes, now: datetime) -> Iterator[str]:
    yield _("The newest backup was made {when}, and holds {files} ({size}).").format(
        when=formats.ago(newest.time, now),
        files=runs.files(newest.files),
        size=formats.size(newest.size),
    )
    is_elsewhere = home not in (origin.home, newest.home)
    if is_elsewhere and any(
        in_new_home(r.path, [newest.home], home) != r.path for r in newest.roots
    ):
        yield _("What was in {old} goes to your home folder, {new}.").format(
            old=formats.name(newest.home), new=formats.name(home)
        )


def other_computer(
    origin: Origin, newest: Backup | None, now: datetime, at: Sequence[Destination] = ()
) -> str:
    """`at` are the destinations that the plan may get on this computer."""
    shared = _(
        "If that computer still runs the plan, both will back up, and neither removes the "
        "other’s backups."
    )
    in_cloud = [isinstance(each.location, Cloud) for each in at]
    if any(in_cloud):
        shared = ONE_WRITER if all(in_cloud) else f"{shared} {ONE_WRITER}"
    if not (origin.host and newest):
        return _("Its backups may come from another computer.") + " " + shared
    last = _("Its last backup was made {when}, by “{host}”.").format(
        when=formats.ago(newest.time, now), host=formats.text(origin.host[:_MAX_HOST_LENGTH])
    )
    return f"{last} {shared}"


def warnings(takeover: Takeover) -> Iterator[str]:
    if not takeover.is_restored:
        yield _("No restore has finished here yet, so a backup made now would lack your old files.")
    if missing := takeover.missing_sources:
        yield ngettext(
            "{path} is not here. Restore it, or take it out of the plan.",
            "{count} of the plan’s folders are not here, among them {path}. "
            "Restore them, or take them out of the plan.",
            len(missing),
        ).format(path=formats.path(missing[0]))
    if takeover.has_commands:
        yield _("The plan has commands. No backup is made until you have read and approved them.")
    if takeover.plan.settings.heartbeat:
        yield heartbeat.PROBLEMS[Reason.HEARTBEAT_ADDRESS_NEEDED]


def former_destination(destination: Destination) -> str:
    """Its address, the program that it would run, and whether it lacks encryption."""
    facts = [formats.name(destination.address)]
    if isinstance(destination.location, Server) and destination.location.remote_borg:
        program = formats.text(destination.location.remote_borg)
        facts.append(_("starts {program} there").format(program=program))
    if isinstance(destination.location, Cloud) and destination.location.plain_http:
        facts.append(_("its login travels unencrypted"))
    if not destination.encrypted:
        facts.append(_("not encrypted"))
    return " · ".join(facts)
