"""Finds and watches the engine's processes."""

import psutil


def engine_process():
    """The test must use `real_start`: a forked engine has another command line."""
    children = psutil.Process().children()
    (child,) = (c for c in children if not has_ended(c) and "--engine" in c.cmdline())
    return child


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
