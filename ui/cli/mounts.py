"""The mounts that a plan's last backup lacks, with the commands that answer for them."""

import os
import shlex
from collections.abc import Iterable, Iterator
from datetime import datetime

from app.domain.plan import Plan
from app.domain.status import MissingMount
from ui.text import formats
from ui.text import mounts as words


def advice(plan: Plan, mounts: Iterable[MissingMount], now: datetime) -> Iterator[str]:
    for mount in mounts:
        yield words.explanation(mount, now)
        other = {words.FORGET: "--forget-mount"} if mount.absent_since else {words.ADD: "--source"}
        for answer, option in (other | {words.EXCLUDE: "--exclude-path"}).items():
            typed = shlex.join(["set", plan.name, option, os.fsdecode(mount.path)])
            yield f"{answer}: haypile {formats.text(typed)}"
