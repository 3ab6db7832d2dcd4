"""Runs par2."""

import logging
import os
import re
import select
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from app.domain.errors import HaypileError, Reason
from app.domain.parity import RECOVERY_BLOCKS, block_bytes
from app.locations.parity_folder import stamp_of

log = logging.getLogger(__name__)

Report = Callable[[float], None]
"""Receives the fraction that is done, and may raise to stop par2."""

_MEMORY = "-m64"
_SECONDS_BETWEEN_REPORTS = 0.1
_SHARE = re.compile(rb"(?:Processing|Repairing): ([0-9.]+)%")
_METERS = re.compile(rb"[^\r\n]*%\r")
_KEPT_OUTPUT_BYTES = 2000
_SLACK_BYTES = 1 << 20


def require_program() -> str:
    if program := shutil.which("par2"):
        return program
    raise HaypileError(Reason.PAR2_MISSING)


def create(repository: Path, segment: Path, percent: int, work: Path, report: Report) -> Path:
    """Returns the one recovery file. It repeats the set's description, so needs no index file."""
    stamp = stamp_of(segment)
    block = block_bytes(stamp[0], percent)
    amount = (f"-s{block}", f"-c{RECOVERY_BLOCKS}", "-n1")
    failure = _run("create", repository, [*amount, "--", work / "set.par2", segment], report)
    made = list(work.glob("set.vol*.par2"))
    if failure or len(made) != 1 or made[0].stat().st_size < block * RECOVERY_BLOCKS:
        if not stamp[0] or stamp_of(segment) != stamp:  # It was sound when it was read just now.
            detail = f"segment {segment.name} has changed"
            raise HaypileError(Reason.REPOSITORY_DAMAGED, os.fsencode(repository), detail=detail)
        is_full = shutil.disk_usage(work).free < block * RECOVERY_BLOCKS + _SLACK_BYTES
        reason = Reason.DESTINATION_FULL if is_full else Reason.PAR2_FAILED
        raise HaypileError(reason, os.fsencode(repository), detail=failure)
    return made[0]


def repair(work: Path, parity: Path, report: Report) -> bool:
    """The damaged segment must lie below `work`, at the same path as in the repository."""
    if failure := _run("repair", work, ["--", parity], report):
        log.warning("%s", failure)
    return not failure


def _run(command: str, base: Path, arguments: list[str | Path], report: Report) -> str:
    """Returns par2's last output if it failed. If we die, its next write to the pipe ends it."""
    output, share = b"", 0.0
    with subprocess.Popen(
        [require_program(), command, _MEMORY, f"-B{base}", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        # By default its threads busy-wait, which on a loaded computer takes most of the time.
        env=os.environ | {"OMP_WAIT_POLICY": "passive"},
    ) as process:
        assert process.stdout
        try:
            while True:
                if select.select([process.stdout], [], [], _SECONDS_BETWEEN_REPORTS)[0]:
                    if not (news := process.stdout.read(1 << 16)):
                        break
                    share = max([share, *(float(each) / 100 for each in _SHARE.findall(news))])
                    output = _METERS.sub(b"", output + news)[-_KEPT_OUTPUT_BYTES:]
                report(share)
        except BaseException:
            process.kill()
            raise
    if not process.returncode:
        return ""
    return f"par2 ended with {process.returncode}: {output.decode(errors='replace').strip()}"
