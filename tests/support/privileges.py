"""Helps tests that need root, and tests that need file permissions to apply to root."""

import os
import shlex
import sys

import pytest

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount or change owners")


def obey_permissions(monkeypatch, scratch):
    """From now on, every child of the service is bound by file modes. The test itself is not."""
    if os.geteuid() == 0:
        python = scratch / "python-without-overrides"
        python.write_text(
            "#!/bin/sh\n"
            "exec setpriv --bounding-set=-dac_override,-dac_read_search"
            f' {shlex.quote(sys.executable)} "$@"\n'
        )
        python.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(python))
