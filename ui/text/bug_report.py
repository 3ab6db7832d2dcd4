"""Text for a bug report: versions, the problem and the end of the log, without secrets."""

import contextlib
import os
import platform
import re
from pathlib import Path

from platformdirs import user_state_path

from app.domain.errors import Problem, Reason
from app.program import IS_BUNDLED

_LOG_LINES = 60
# What the user's own commands say, and how they are spelled, may hold any secret.
_OF_COMMANDS = (
    Reason.COMMAND_FAILED,
    Reason.COMMAND_TIMED_OUT,
    Reason.OUTPUT_FAILED,
    Reason.PASSWORD_COMMAND_FAILED,
    Reason.IMPORT_PASSWORD_COMMAND,
)
_SECRETS = re.compile(
    r"(?<=://)[^/\s:@]+:[^/\s]+(?=@)|\w*(?:password|passphrase|secret|token)\w*=.*", re.IGNORECASE
)


def log_file() -> Path:
    return user_state_path("haypile") / "window.log"


def versions() -> dict[str, str]:
    from importlib import metadata  # Slow to load, and the tray seldom needs it.

    system = platform.system()
    with contextlib.suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    session = map(os.environ.get, ("XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE"))
    return {
        "Haypile": metadata.version("haypile") + (" (bundle)" if IS_BUNDLED else ""),
        "Borg": metadata.version("borgbackup"),
        "Qt": metadata.version("PySide6-Essentials"),
        "Python": platform.python_version(),
        "Linux": ", ".join(filter(None, (system, platform.release(), *session))),
    }


def report(problem: Problem | None = None) -> str:
    lines = [f"{name}: {version}" for name, version in versions().items()]
    if problem:
        lines += ["", problem.reason, "" if problem.reason in _OF_COMMANDS else problem.detail]
    with contextlib.suppress(OSError):
        lines += ["", *log_file().read_text(errors="replace").splitlines()[-_LOG_LINES:]]
    return _without_secrets("\n".join(lines).strip() + "\n")


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if name.startswith("BORG_") and "PASS" in name and value:
            text = text.replace(value, "[removed]")
    return _SECRETS.sub("[removed]", text).replace(f"{Path.home()}/", "~/")
