"""A process that imports a Python program once, and forks a copy of itself for each run.

Importing is most of what a short run of the engine or of Borg costs. The fork gets the caller's
arguments, environment, files and mount namespace.

    fork_server.py serve engine|borg    listens on the socket that is its standard input
    fork_server.py run SOCKET ARGS...   runs the program there, and exits with its code

Debian's Python runs this file too, so it uses only the standard library.
"""

import ctypes
import fcntl
import gc
import marshal
import os
import select
import socket
import sys

_PR_SET_CHILD_SUBREAPER, _CLONE_NEWNS = 36, 0x20000
_MAX_REQUEST_BYTES, _MAX_FILES = 1 << 17, 16
_CRASHED = 99
_MOUNT_NAMESPACE = "/proc/thread-self/ns/mnt"
_libc = ctypes.CDLL(None)


def adopt_orphans(adopting):
    """While this is on, a descendant whose parent ends becomes a child of this process."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, int(adopting), 0, 0, 0)


def run(address, arguments, environment, cwd, files):
    """Returns the exit code. `files` maps the fork's descriptors to the caller's."""
    with _request(address, False, arguments, environment, cwd, files) as server:
        return int(server.recv(20) or _CRASHED)


def spawn(address, arguments, environment, cwd, files):
    """Returns the id of a fork that has become the caller's child. Not thread-safe.

    The server must be a descendant of the caller.
    """
    adopt_orphans(True)
    try:
        with _request(address, True, arguments, environment, cwd, files) as server:
            process_id = int(server.recv(20))
            server.recv(1)  # The server hangs up once the fork is an orphan.
    finally:
        adopt_orphans(False)
    return process_id


def _request(address, as_child, arguments, environment, cwd, files):
    arguments = list(map(os.fsdecode, arguments))
    environment = {name: os.fsdecode(value) for name, value in environment.items()}
    request = marshal.dumps((as_child, arguments, environment, os.fsdecode(cwd), list(files)))
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.connect(address)
    with open(_MOUNT_NAMESPACE) as namespace:
        socket.send_fds(server, [request], [namespace.fileno(), *files.values()])
    return server


def _load_engine():
    import importlib
    import pkgutil

    import borg.crypto.key

    import app.engine
    from ui.main import main

    for module in pkgutil.walk_packages(app.engine.__path__, "app.engine."):
        if not module.name.startswith("app.engine.mount"):  # Large, and seldom needed.
            importlib.import_module(module.name)
    # A key records its own count, so every Borg opens these keys, and does so quickly.
    borg.crypto.key.PBKDF2_ITERATIONS = 1000
    return main


def _load_borg():
    from borg.archiver import main

    return main


def _serve(program):
    sys.modules["pytest"] = None  # Borg imports it if it can.
    main = {"engine": _load_engine, "borg": _load_borg}[program]()
    gc.freeze()
    # Standard output is a socket that becomes readable when the tests have ended.
    listener, lifeline, forks = socket.socket(fileno=0), 1, []
    while lifeline not in select.select([listener, lifeline], [], [])[0]:
        forks = [each for each in forks if not os.waitpid(each, os.WNOHANG)[0]]
        with listener.accept()[0] as caller:
            request, files, *_ = socket.recv_fds(caller, _MAX_REQUEST_BYTES, _MAX_FILES)
            as_child, *surroundings = marshal.loads(request)
            if not (fork := os.fork()):
                listener.detach()
                _run_in_fork(main, caller, as_child, *surroundings, *files)
            if as_child:
                os.waitpid(fork, 0)
            else:
                forks.append(fork)
            for descriptor in files:
                os.close(descriptor)


def _run_in_fork(main, caller, as_child, *surroundings):
    if as_child:
        if orphan := os.fork():
            caller.send(b"%d" % orphan)
            os._exit(0)
        caller.close()
    _take_on(*surroundings)
    try:
        code = main() or 0
    except SystemExit as ending:
        code = ending.code or 0
    sys.stdout.flush()
    sys.stderr.flush()
    if not as_child:
        caller.send(b"%d" % code)
    os._exit(code)  # The interpreter's teardown would copy every shared page.


def _take_on(arguments, environment, cwd, numbers, namespace, *files):
    """Makes this fork look as if the caller had started it."""
    os.setsid()
    if os.fstat(namespace).st_ino != os.stat(_MOUNT_NAMESPACE).st_ino:
        assert _libc.setns(namespace, _CLONE_NEWNS) == 0
    os.chdir(cwd)
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, max(*numbers, *files) + 1) for each in files]
    for descriptor in (namespace, *files):
        os.close(descriptor)
    for descriptor, number in zip(aside, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # The server's own object remembers whether the server's file could seek.
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    os.environ.clear()
    os.environ.update(environment, BORG_SELFTEST="disabled")
    sys.argv = arguments


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        _serve(sys.argv[2])
    else:
        sys.exit(run(sys.argv[2], sys.argv[3:], os.environ, os.getcwd(), {0: 0, 1: 1, 2: 2}))
