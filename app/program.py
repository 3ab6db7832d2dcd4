"""How Haypile starts itself again, from a virtual environment or from a bundle."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

IS_BUNDLED = hasattr(sys, "frozen")


def own_command() -> list[str]:
    """The command that starts this exact version, even if the package was upgraded meanwhile."""
    # -I keeps the working directory off the import path. UTF-8 mode, which a bundle has built in,
    # makes Borg's encoding of names the identity on bytes, whatever the locale.
    return [sys.executable] if IS_BUNDLED else [sys.executable, "-I", "-Xutf8", "-m", "ui.main"]


def own_program() -> Path:
    """An absolute path that survives upgrades. At login, a checkout is not on the PATH."""
    if not IS_BUNDLED:
        return Path(sysconfig.get_path("scripts"), "haypile")
    running, link = Path(sys.executable), shutil.which("haypile")
    # The package keeps its versions side by side, and links to the newest.
    if link and Path(link).resolve().parent.parent == running.parent.parent:
        return Path(link)
    return running


def restore_environment() -> None:
    """ssh, par2, the file manager and the user's commands must not load a bundle's libraries."""
    if IS_BUNDLED:
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original
        for name in [name for name in os.environ if name.startswith("_PYI_")]:
            del os.environ[name]
