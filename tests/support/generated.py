"""Seeded trees that hold everything Borg keeps, and seeded edits to them."""

import os
import random
import shutil
import socket
import stat
import subprocess

KIB, MIB = 1 << 10, 1 << 20
ODD_NAMES = (
    *(b"new\nline", b"carriage\rreturn", b"trailing ", b" leading", b"-dash", b"[abc].txt"),
    *(b"{now}", b"<b>", b"a::b", b"back\\slash", b"*", b"latin \xe9", b"\xff\xfe", b"x" * 255),
    *("\u00e9".encode(), "e\u0301".encode(), "\U0001f33e".encode(), b"a.borg_part_1"),
)
SIZES_AROUND_LIMITS = (
    *(0, 1, 4096),
    *(256 * KIB, 256 * KIB + 1),  # Sampled before compressing.
    *(512 * KIB - 1, 512 * KIB, 512 * KIB + 1, 516 * KIB - 1, 516 * KIB),  # The smallest chunk.
    *(3 * MIB, 4 * MIB),  # A slot, and a batch.
    16 * MIB + 1,  # Spread over threads.
)
MORE_THAN_A_BATCH = 450


def contents(rng, size):
    """Noise, text that shrinks, or zeros."""
    kind = rng.choice(["noise", "noise", "text", "text", "zeros"] if size < MIB else ["mixed"])
    if kind == "mixed":
        return rng.randbytes(size // 2) + text(rng, size - size // 2)
    return {"noise": rng.randbytes, "text": lambda n: text(rng, n), "zeros": bytes}[kind](size)


def text(rng, size):
    return rng.randbytes(size // 2 + 1).hex().encode()[:size]


def write(path, data):
    with open(path, "wb") as file:
        file.write(data)


def grow(root, seed):
    rng, root = random.Random(seed), os.fsencode(root)
    folders = [root]
    for name in (b"plain", b"empty", *rng.sample(ODD_NAMES, 5)):
        folders.append(os.path.join(rng.choice(folders[:4]), name + b".d" * (len(name) < 200)))
        os.makedirs(folders[-1], exist_ok=True)
    files = []
    for name in ODD_NAMES:
        files.append(os.path.join(rng.choice(folders), name[:-1] if len(name) > 200 else name))
        write(files[-1], contents(rng, rng.randrange(2000)))
    for size in SIZES_AROUND_LIMITS:
        files.append(os.path.join(rng.choice(folders), b"%d bytes" % size))
        write(files[-1], contents(rng, size))
    os.mkdir(root + b"/many")
    for number in range(MORE_THAN_A_BATCH):
        write(root + b"/many/%d" % number, b"%d" % rng.randrange(100))
    with open(root + b"/sparse", "wb") as file:
        file.seek(17 * MIB)
        file.write(b"between two holes")
        file.truncate(19 * MIB)
    files += _special_files(root)
    for number in range(8):
        place = rng.choice(folders)
        os.link(rng.choice(files[:4] + files[-3:]), place + b"/hard %d" % number)
        os.symlink(rng.choice([*ODD_NAMES, b"/", b"..", files[0]]), place + b"/soft %d" % number)
    _decorate(rng, folders[1:], files)


def _special_files(root):
    made = [root + b"/pipe"]
    os.mkfifo(made[0])
    if os.geteuid() == 0:
        made += [root + b"/character", root + b"/block"]
        # Major 60 is reserved for local use, so these lead to no device.
        os.mknod(made[1], stat.S_IFCHR | 0o600, os.makedev(60, 1))
        os.mknod(made[2], stat.S_IFBLK | 0o600, os.makedev(60, 300))
    folder = os.open(root, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"/proc/self/fd/{folder}/socket")  # The real path may be too long.
    os.close(folder)
    return made


def _decorate(rng, folders, files):
    ordinary = [path for path in files if os.path.isfile(path)]
    if os.geteuid() == 0:
        for path in rng.sample(files + folders, 6):
            os.chown(path, rng.choice([1, 65534, 54321]), rng.choice([0, 2, 54321]))
    for path in rng.sample(ordinary + folders, 6):
        os.setxattr(path, b"user.note", rng.randbytes(rng.randrange(1, 200)))
        os.setxattr(path, b"user.empty \xe9", b"")
    for path in rng.sample(files, 8):
        os.chmod(path, rng.choice([0o600, 0o755, 0o4755, 0o2711, 0o666]))
    os.chmod(folders[1], 0o1777)
    subprocess.run(["setfacl", "-m", "u:1:r,g:54321:rw", *rng.sample(ordinary, 3)], check=True)
    subprocess.run(["setfacl", "-m", "u:1:rx,d:u:2:rwx", folders[0]], check=True)
    subprocess.run(["chattr", "+d", rng.choice(ordinary)], check=True)
    for path in rng.sample(files + folders, 10):
        os.utime(path, ns=(0, rng.choice([0, 1, rng.randrange(2 * 10**18)])))


def edit(root, seed):
    rng, root = random.Random(seed), os.fsencode(root)
    for number, change in enumerate(rng.sample(_CHANGES * 2, 2 * len(_CHANGES))):
        files = sorted(
            path
            for folder, _, names in os.walk(root)
            for path in (os.path.join(folder, name) for name in names)
            if stat.S_ISREG(os.lstat(path).st_mode) and folder != root + b"/many"
        )
        path = rng.choice(files)
        change(rng, path, os.path.join(os.path.dirname(path), b"edit %d.%d" % (seed, number)))
    os.rename(root + b"/many", root + b"/many %d" % seed)
    os.mkdir(root + b"/many")


def _overwrite_keeping_size_and_time(rng, path, _):
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(before.st_size // 2)
        file.write(rng.randbytes(min(before.st_size // 2, 50)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _turn_into_folder(rng, path, new):
    os.rename(path, new)
    os.mkdir(path)
    os.rename(new, path + b"/inside")


def _turn_into_link(rng, path, new):
    os.unlink(path)
    os.symlink(new, path)


_CHANGES = [
    _overwrite_keeping_size_and_time,
    _turn_into_folder,
    _turn_into_link,
    lambda rng, path, new: os.truncate(path, rng.randrange(os.stat(path).st_size + 5000)),
    lambda rng, path, new: os.rename(path, new),
    lambda rng, path, new: os.link(path, new),
    lambda rng, path, new: shutil.copyfile(path, new),
    lambda rng, path, new: os.chmod(path, 0o640),
    lambda rng, path, new: os.setxattr(path, b"user.note", rng.randbytes(9)),
    lambda rng, path, new: write(new, contents(rng, rng.randrange(MIB))),
]
