"""Every fault by name, and the pairs of operation and fault that the seeds go through."""

import functools
import random
from functools import partial

from tests.faults import faults, server_faults, shortages
from tests.faults.file_faults import FILES, DamageFile, delete, empty, flip, truncate
from tests.faults.operations import OPERATIONS

ON_SERVER = "server-"
"""Before an operation's name."""

_EVENTS = {
    "kill-window": faults.KillWindow,
    "kill-command": faults.KillCommand,
    "kill-child": faults.KillChild,
    "kill-worker": faults.KillWorker,
    "fill-destination": faults.FillDestination,
    "fill-target": faults.FillTarget,
    "fill-cache": faults.FillCache,
    "fill-settings": faults.FillSettingsDisk,
    "fill-temporary": faults.FillTemporaryFolder,
    "unplug": faults.Unplug,
    "unplug-and-kill": faults.UnplugAndKillAll,
    "read-only": faults.ReadOnly,
    "few-descriptors": shortages.FewDescriptors,
    "little-memory": shortages.LittleMemory,
    "no-processes": shortages.NoProcesses,
    "cut-connection": server_faults.CutConnection,
    "kill-server": server_faults.KillServer,
    "freeze-and-stop": server_faults.FreezeAndStop,
}
_DECAYING = ("segment", "index", "parity", "catalog", "settings")
_OTHERS = {"crowd": faults.ConcurrentUse} | {
    f"{harm.__name__}-{damages}": partial(DamageFile, harm=harm, damages=damages)
    for damages in FILES
    for harm in (flip, empty, truncate, delete)
    if harm is not flip or damages in _DECAYING
}
FAULTS = _EVENTS | _OTHERS
_WITH_A_SERVER = ("backup", "restore", "prune", "erase", "lossy-repair")


def operation_named(name):
    return OPERATIONS[name.removeprefix(ON_SERVER)]


@functools.cache
def cases():
    """Every pair of operation and fault. Those whose timing matters most come three times."""
    pairs = [
        (name, fault)
        for name in (*OPERATIONS, *(ON_SERVER + name for name in _WITH_A_SERVER))
        for fault in (*_EVENTS, *_EVENTS, *_EVENTS, *_OTHERS)
        if _applies(FAULTS[fault](None, None), name)
    ]
    return random.Random(0).sample(pairs, len(pairs))


def _applies(fault, name):
    plain = name.removeprefix(ON_SERVER)
    return fault.applies_at(plain != name) and fault.applies_to(plain, OPERATIONS[plain])
