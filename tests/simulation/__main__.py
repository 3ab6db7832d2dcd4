"""python -m tests.simulation SEED OPERATIONS, as root. It ends at the first broken promise."""

import os
import sys
import tempfile
from pathlib import Path

from tests.simulation.life import Life
from tests.support import PASSWORD
from tests.support.file_systems import private_mounts

seed, operations = map(int, sys.argv[1:])
with tempfile.TemporaryDirectory() as scratch, private_mounts():
    for name in [name for name in os.environ if name.startswith(("XDG_", "BORG_", "DBUS_"))]:
        del os.environ[name]
    for bus in ("SESSION", "SYSTEM"):
        os.environ[f"DBUS_{bus}_BUS_ADDRESS"] = f"unix:path={scratch}/none"
    os.environ |= {"BORG_PASSPHRASE": PASSWORD, "XDG_RUNTIME_DIR": scratch}
    with Life(Path(scratch), seed, lambda home: os.environ.update(HOME=str(home))) as life:
        try:
            life.live(operations)
            life.finish()
        finally:
            days = (life.now - life.began).days
            print(f"{life.done.total()} operations in {days} days:", dict(life.done))
            tenths = life.state_sizes[:: len(life.state_sizes) // 10 + 1]
            print("MB of state:", *(f"{size / 1e6:.1f}" for size in tenths))
