"""Words for parity and repair."""

from itertools import compress

from app.domain.destination import Destination
from app.domain.parity import ParityState
from app.domain.repair import DataLoss, RepairResult
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _, ngettext


def parity_share(percent: int) -> str:
    return formats.percent(percent / 100)


def parity_cost(percent: int, size: int | None) -> str:
    share = parity_share(percent)
    if not size:
        return _("Takes {share} more space on folders and drives.").format(share=share)
    text = _("Takes {share} more space on folders and drives: about {size}.")
    return text.format(share=share, size=formats.size(size * percent / 100))


def parity_progress(name: bytes, fraction: float | None) -> str:
    text = _("Adding parity on {destination}: {share}. The backups there are complete without it.")
    return text.format(destination=formats.name(name), share=formats.percent(fraction or 0))


def parity_failure(destination: Destination, state: ParityState) -> str:
    text = _("The parity on {destination} is not up to date.")
    reason = [describe(state.problem, destination)] if state.problem else []
    return " ".join([text.format(destination=formats.name(destination.name)), *reason])


def verdict(result: RepairResult, *at: Destination) -> str:
    if result.problem:
        return describe(result.problem, *at)
    if result.at_stake:
        return _("Some of the damage cannot be repaired without loss.")
    if result.given_up:
        return _("The backups are usable again, but some data was lost.")
    if result.zeroed:
        return _("The backups are usable, but what was lost earlier is still missing.")
    if steps(result):
        return _("The backups are repaired. Nothing was lost.")
    return _("There is nothing to repair.")


def steps(result: RepairResult) -> list[str]:
    done = (
        (result.from_parity, _("Damaged parts were put back exactly as they were.")),
        (result.from_source, _("Lost data was stored again from your files.")),
        (result.from_others, _("Lost data was stored again from another destination.")),
        (result.rebuilt, _("The index was built again, and all backups were checked against it.")),
    )
    return [sentence for happened, sentence in done if happened]


def at_stake(result: RepairResult) -> list[str]:
    loss = result.at_stake
    files = ngettext(
        "{count} file gets zeros where its data is lost.",
        "{count} files get zeros where their data is lost.",
        loss.file_count,
    )
    partial = ngettext(
        "{count} backup loses a part of its list of files, and those files with it.",
        "{count} backups lose a part of their lists of files, and those files with them.",
        len(loss.partial_backups),
    )
    whole = ngettext(
        "{count} backup is lost as a whole.",
        "{count} backups are lost as a whole.",
        len(loss.whole_backups),
    )
    lines = _counted(loss, files, partial, whole)
    if loss.manifest:
        lines.append(
            _("The list of backups is built again. A backup that cannot be found then is lost.")
        )
    if loss.commit:
        lines.append(_("The last change there is undone, which may cost the latest backup."))
    if not lines:
        lines.append(_("Only the remains of an unfinished backup are lost."))
    connect = _("{destination} could not be searched, and may hold the data. Connect it first.")
    return lines + [connect.format(destination=formats.name(name)) for name in result.unsearched]


def given_up(loss: DataLoss) -> list[str]:
    files = ngettext(
        "{count} file has zeros where its data was lost.",
        "{count} files have zeros where their data was lost.",
        loss.file_count,
    )
    partial = ngettext(
        "{count} backup has lost some of its files.",
        "{count} backups have lost some of their files.",
        len(loss.partial_backups),
    )
    whole = ngettext(
        "{count} backup is gone.", "{count} backups are gone.", len(loss.whole_backups)
    )
    lines = _counted(loss, files, partial, whole)
    if loss.manifest:
        lines.append(_("The list of backups was built again from those that could be found."))
    if loss.commit:
        lines.append(_("The last change there was undone."))
    return [*lines, _("The next backup stores your current files again.")] if loss else []


def _counted(loss: DataLoss, *sentences: str) -> list[str]:
    counts = (loss.file_count, len(loss.partial_backups), len(loss.whole_backups))
    return list(compress(sentences, counts))


def loss_rows(loss: DataLoss) -> list[tuple[str, str]]:
    """What is lost, and how much of it."""

    def backups(number: int) -> str:
        return ngettext("In {count} backup", "In {count} backups", number)

    return [
        *((formats.text(name), _("The whole backup")) for name in loss.whole_backups),
        *((formats.text(name), _("A part of the backup")) for name in loss.partial_backups),
        *((formats.path(each.path), backups(each.backups)) for each in loss.files),
    ]
