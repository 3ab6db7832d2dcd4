"""Picks the window, the command line or the child process, and imports only that."""

import os
import sys

_WINDOW_ARGUMENTS: tuple[list[str], ...] = ([], ["--background"])


def main() -> int:
    arguments = sys.argv[1:]
    if len(arguments) == 2 and arguments[0] == "--engine" and arguments[1].isdigit():
        from app.engine.child import main as run_child

        run_child(int(arguments[1]))
    if arguments not in _WINDOW_ARGUMENTS:
        from ui.cli.main import run

        return run(arguments)
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        from ui.wording.translate import _

        advice = _("There is no display for the window. For the command line, run: haypile --help")
        print(advice, file=sys.stderr)
        return 2
    from ui.application import run_window

    return run_window(arguments)


if __name__ == "__main__":
    sys.exit(main())
