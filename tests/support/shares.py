"""Network shares, as far as one machine can have them."""

import contextlib
import subprocess


@contextlib.contextmanager
def dead_share(folder):
    """A mount that looks like sshfs and never answers."""
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
        command = ["mount", "-i", "-c", "-t", "fuse.sshfs", "-o", options, "share", folder]
        subprocess.run(command, check=True, pass_fds=[device.fileno()])
        try:
            yield
        finally:
            device.close()
            subprocess.run(["umount", "-i", "-c", "--lazy", folder], check=True)


@contextlib.contextmanager
def share(exported, folder):
    """The real sshfs, talking to an SFTP server over pipes. Its inodes are made up anew."""
    server = f"{exported}.sftp"
    with open(server, "w") as script:
        script.write("#!/bin/sh\nexec /usr/lib/openssh/sftp-server\n")
    subprocess.run(["chmod", "+x", server], check=True)
    subprocess.run(
        ["sshfs", "-o", f"ssh_command={server}", f"share:{exported}", folder], check=True
    )
    try:
        yield
    finally:
        subprocess.run(["fusermount3", "-uz", folder], check=True)
