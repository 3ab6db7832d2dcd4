"""Visits every screen with sample files, in a scratch home. Prints what each says, as JSON.

python -m tests.gui.tour [--pictures DIR] [--dark] [--size W H] [--days N] [--marked]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

MARK = "\u2063"


def _mark_translations():
    """An invisible character on whatever goes through gettext."""
    from ui.text import translate

    translate._ = lambda text: MARK + text
    translate._plural_form = lambda one, many, count: MARK + (one if count == 1 else many)


def _isolate(home):
    for name in list(os.environ):
        if name.startswith(("XDG_", "BORG_")) and name != "XDG_RUNTIME_DIR":
            del os.environ[name]
    nowhere = f"unix:path={home}/no-bus"
    os.environ.update(
        HOME=str(home), DBUS_SESSION_BUS_ADDRESS=nowhere, DBUS_SYSTEM_BUS_ADDRESS=nowhere
    )
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path)
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--size", type=int, nargs=2, default=(900, 580))
    for switch in ("--dark", "--marked"):
        parser.add_argument(switch, action="store_true")
    options = parser.parse_args()
    if options.marked:
        _mark_translations()
    with tempfile.TemporaryDirectory() as scratch:
        _isolate(home := Path(scratch, "home"))
        home.mkdir()
        from tests.gui.tour_stops import Tour

        json.dump(Tour(home, options).walk(), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
