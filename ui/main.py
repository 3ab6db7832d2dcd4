"""Picks the window, the command line, the engine or the decoder, and imports only that."""

import gc
import os
import sys
import warnings

from app.compat import follow_legacy_locale
from app.program import restore_environment

_FIRST_NEEDED = {
    "backup": "backup.run",
    "restore": "restore.run",
    "show": "restore.read_file",
    "undo": "restore.undo",
    "verify": "check.run",
    "erase": "erase.run",
    "storage": "storage.holdings",
    "free-space": "storage.holdings",
    "connect": "set_up",
    "key": "repository.key_management",
    "passwd": "repository.key_management",
}
"""The commands that always use the engine, and the module that it loads while they start."""


def main() -> int:
    follow_legacy_locale()
    restore_environment()
    # For the tests. PYTHONWARNINGS takes no pattern, and the engine's Python ignores it.
    if modules := os.environ.get("HAYPILE_FAIL_ON_DEPRECATION"):
        warnings.filterwarnings("error", category=DeprecationWarning, module=modules)
    match sys.argv[1:]:
        case ["--engine", descriptor, expecting] if descriptor.isdigit():
            # The engine makes few reference cycles, so collect them rarely.
            gc.set_threshold(200_000)
            from app.engine.main import main as run_engine

            run_engine(int(descriptor), expecting)
        case ["--decoder", descriptor] if descriptor.isdigit():
            from app.decoder.main import main as run_decoder

            run_decoder(int(descriptor))
        case [] if "_HAYPILE_COMPLETE" not in os.environ:
            return _open_window()
        case ["--background"]:
            return _open_window(background=True)
        case ["--show", path, *_] if path:  # A file manager passes all that is selected.
            return _open_window(path=os.path.abspath(os.fsencode(path)))
        case [command, *_] if command in _FIRST_NEEDED:
            from app.launch import launch_early

            launch_early(_FIRST_NEEDED[command])
    # Garbage collection during imports would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    from ui.cli.main import run

    return run(sys.argv[1:])


def _open_window(background: bool = False, path: bytes = b"") -> int:
    from ui.gui.requirements import missing_requirement

    if advice := missing_requirement():
        print(advice, file=sys.stderr)
        return 2
    from ui.gui.application import run_window

    return run_window(background, path)


if __name__ == "__main__":
    sys.exit(main())
