"""python -m tests.simulation SEED OPERATIONS, as root. It ends at the first broken promise."""

import os
import sys
import tempfile
from pathlib import Path

from tests.simulation.simulation import Simulation
from tests.support import PASSWORD
from tests.support.file_systems import private_mounts

seed, operations = map(int, sys.argv[1:])
with tempfile.TemporaryDirectory() as scratch, private_mounts():
    for name in [name for name in os.environ if name.startswith(("XDG_", "BORG_", "DBUS_"))]:
        del os.environ[name]
    for bus in ("SESSION", "SYSTEM"):
        os.environ[f"DBUS_{bus}_BUS_ADDRESS"] = f"unix:path={scratch}/none"
    os.environ |= {"BORG_PASSPHRASE": PASSWORD, "XDG_RUNTIME_DIR": scratch}
    with Simulation(
        Path(scratch), seed, lambda home: os.environ.update(HOME=str(home))
    ) as simulation:
        try:
            simulation.run(operations)
            simulation.finish()
        finally:
            days = (simulation.now - simulation.began).days
            print(f"{simulation.done.total()} operations in {days} days:", dict(simulation.done))
            tenths = simulation.state_sizes[:: len(simulation.state_sizes) // 10 + 1]
            print("MB of state:", *(f"{size / 1e6:.1f}" for size in tenths))
