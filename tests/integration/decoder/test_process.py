import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import psutil
import pytest

from app.decoder import process
from app.decoder.client import Decoder
from app.decoder.messages import LENGTHS, head
from app.decoder.pool import Decoders
from app.domain.decoded import MAX_MEMORY, Refusal
from tests.support.photos import photo
from tests.support.waiting import wait_for


def works(decoder):
    return decoder.text(b"words", 99).text == "words"


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_serves_many_files_and_outlives_the_thread_that_started_it(refusal):
    with closing(Decoder()) as decoder:
        with ThreadPoolExecutor(1) as threads:
            pid = threads.submit(decoder.start).result()
            assert threads.submit(works, decoder).result()
        assert refusal(decoder.thumbnail, b"\x89PNG and no more", 50) is Refusal.DAMAGED
        assert works(decoder)
        assert decoder.start() == pid
    assert not psutil.pid_exists(pid)


def test_a_decoder_that_is_killed_costs_only_the_file_in_hand(refusal):
    def receive(self, *arguments):
        os.kill(self.pid, signal.SIGKILL)
        return real(self, *arguments)

    real = process.DecoderProcess._receive
    with closing(Decoder()) as decoder:
        os.kill(decoder.start(), signal.SIGSTOP)
        with mock.patch.object(process.DecoderProcess, "_receive", receive):
            assert refusal(works, decoder) is Refusal.CRASHED
        assert works(decoder)
        os.kill(pid := decoder.start(), signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert works(decoder)


@pytest.mark.parametrize("size", [5, 5_000_000], ids=["answering", "receiving"])
def test_a_decoder_that_hangs_is_ended(refusal, size):
    with closing(Decoder(seconds=0.2)) as decoder:
        os.kill(pid := decoder.start(), signal.SIGSTOP)
        assert refusal(decoder.text, b"x" * size, 99) is Refusal.TOO_SLOW
        assert not psutil.pid_exists(pid)
        assert decoder.start() != pid


def test_it_dies_with_its_parent_in_the_middle_of_a_file():
    # It never reads its socket again, so only the signal can end it.
    busy = "from app.decoder.confinement import confine; confine(); print(flush=True)\nwhile 1: 0"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", busy], **pipes) as child:
        child.stdout.readline()
        child.stdin.close()
        assert child.wait(100) == -signal.SIGIO


def test_it_gets_no_secrets_and_can_leave_nothing_behind(monkeypatch, tmp_path):
    report = tmp_path / "report.py"
    report.write_text(
        "import contextlib, ctypes, json, os, resource, socket, sys\n"
        "from app.decoder.confinement import confine\n"
        "from app.decoder.messages import head\n"
        "confine()\n"
        f"with contextlib.suppress(OSError), open({str(tmp_path / 'left')!r}, 'w') as file:\n"
        "    file.write('decrypted')\n"
        "memory, dumpable = resource.getrlimit(resource.RLIMIT_DATA), ctypes.CDLL(None).prctl(3)\n"
        "body = json.dumps([list(os.environ), memory, dumpable]).encode()\n"
        "parent = socket.socket(fileno=int(sys.argv[2]))\n"
        "parent.sendall(head({'cut_short': 0, 'garbled': 0}, body) + body)\n"
        "sys.stdin.read()\n"
    )
    monkeypatch.setenv("BORG_PASSPHRASE", "secret")
    monkeypatch.setattr(process, "own_command", lambda: [sys.executable, "-I", report])
    with closing(Decoder()) as decoder:
        names, memory, dumpable = json.loads(decoder.text(b"", 999).text)
    assert set(names) <= {"LC_CTYPE", "LD_LIBRARY_PATH"}
    assert (memory, dumpable) == ([MAX_MEMORY] * 2, 0)
    assert not any(one.read_bytes() for one in tmp_path.glob("left"))


def answer(fields, body=b""):
    return head(fields, body) + body


ASK = {
    "picture": lambda decoder: decoder.picture(b"", (10, 10)),
    "thumbnail": lambda decoder: decoder.thumbnail(b"", 100),
    "text": lambda decoder: decoder.text(b"", 9_999),
    "differences": lambda decoder: decoder.differences(b"", b""),
}
THUMBNAIL, TEXT = {"original": [9, 9], "taken": ""}, {"cut_short": 0, "garbled": 0}
NONSENSE = {
    "huge body": ("picture", LENGTHS.pack(2, 4_000_000_000) + b"{}"),
    "huge fields": ("picture", LENGTHS.pack(4_000_000_000, 0)),
    "no json": ("picture", LENGTHS.pack(3, 0) + b"\x80\4."),
    "no fields": ("picture", answer(7)),
    "unknown refusal": ("picture", answer({"refusal": "<b>"})),
    "too few pixels": ("picture", answer({"size": [10, 10], "reduced": 0}, b"rgb")),
    "negative size": ("picture", answer({"size": [-1, -1], "reduced": 0}, b"rgb")),
    "no jpeg": ("thumbnail", answer(THUMBNAIL, b"<svg></svg>")),
    "large jpeg": ("thumbnail", answer(THUMBNAIL, photo(1, (200, 200)))),
    "long line": ("text", answer(TEXT, b"x" * 9_000)),
    "no text": ("differences", answer(TEXT, b"[[[1, [2]], null, true, 0]]")),
}


@pytest.mark.parametrize("case", NONSENSE)
def test_an_answer_that_makes_no_sense_counts_as_a_crash(monkeypatch, tmp_path, refusal, case):
    request, sent = NONSENSE[case]
    (tmp_path / "answer").write_bytes(sent)
    script = 'cat "$0" >&"$2"; read never'
    monkeypatch.setattr(process, "own_command", lambda: ["bash", "-c", script, tmp_path / "answer"])
    with closing(Decoder()) as decoder:
        assert refusal(ASK[request], decoder) is Refusal.CRASHED


def test_decoders_are_shared_and_idle_ones_end():
    with closing(Decoders()) as decoders:
        with decoders.borrow() as one, decoders.borrow() as other:
            pids = one.start(), other.start()
        with decoders.borrow() as again:
            assert again.start() in pids
    assert len(set(pids)) == 2
    assert all(map(is_gone, pids))
    with Decoders(idle_seconds=0.01).borrow() as decoder:
        pid = decoder.start()
    wait_for(lambda: is_gone(pid))
