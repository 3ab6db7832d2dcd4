"""The wheel and the bundle, installed outside the checkout."""

import os
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from app.decoder import process
from app.decoder.client import Decoder
from tests.support import PASSWORD, documents, stock
from tests.support.desktop import Desktop, ask_x, windows_of
from tests.support.files import write
from tests.support.photos import photo
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT, wait_for

ROOT = Path(__file__).parents[2]


def run(*command, **variables):
    ended = subprocess.run(
        command, cwd=Path.home(), env=os.environ | variables, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def build(target, dist):
    run(ROOT / "packaging/build", target, DIST=str(dist))
    (made,) = dist.iterdir()
    return made


def decode_with(haypile, monkeypatch):
    monkeypatch.setattr(process, "own_command", lambda: [haypile])
    heic = (ROOT / "tests/integration/decoder/turned.heic").read_bytes()
    pdf = documents.pdf(("Page", "Words", (255, 0, 0)))
    with closing(Decoder(seconds=TIMEOUT)) as decoder:
        assert decoder.picture(photo(1), (320, 320)).size == (320, 240)
        assert decoder.picture(heic, (500, 500)).size == (64, 128)
        assert decoder.page(pdf, 0, (900, 842)).rgb[:3] == b"\xff\0\0"
        assert decoder.text(documents.odt("Dear you"), 100, is_office=True).text == "Dear you"


def open_manual(haypile):
    """Its title names the page once that has been read."""
    ask_x("xdotool", "windowactivate", "--sync", str(windows_of(haypile)[0]), "key", "shift+F1")
    wait_for(lambda: ask_x("xdotool", "search", "--name", " Manual"))


@pytest.fixture
def use(source, tmp_path, monkeypatch):
    def use(haypile):
        write(source, {"letter": b"Dear you", os.fsdecode(b"caf\xe9/noise"): os.urandom(2_000_000)})
        drive, back = tmp_path / "drive", tmp_path / "back"
        hook = f"env > {tmp_path}/environment"
        run(haypile, "add", "home", "--source", source, "--to", drive, "--before", hook)
        run(haypile, "set", "home", "--parity", "5")
        run(haypile, "backup", LANG="C")
        run(haypile, "verify", "home", "--full")
        run(haypile, "restore", "home", "--to", back)
        assert snapshot(back / "source") == snapshot(source)
        stock.borg(drive, "check", "--verify-data")
        mount = Path(run(haypile, "mount", "home").strip())
        try:
            assert next(mount.glob("latest/**/letter")).read_bytes() == b"Dear you"
        finally:
            run(haypile, "unmount", "home")
        assert "Ihre Dateien sind gesichert" in run(haypile, "status", LANGUAGE="de")
        seen_by_commands = (tmp_path / "environment").read_text()
        assert not any(text in seen_by_commands for text in ("_PYI", "_internal", PASSWORD))

        decode_with(haypile, monkeypatch)

        desktop = Desktop(monkeypatch.setenv)
        try:
            desktop.start_screen()
            desktop.start_window_manager()
            window = desktop.start(haypile, "--show", source / "letter", cwd="/")
            wait_for(lambda: windows_of(window) or window.poll() is not None)
            assert window.poll() is None, desktop.output(window)
            open_manual(window)
            desktop.end(window)
            assert (window.returncode, desktop.output(window)) == (0, "")
        finally:
            desktop.close()

    return use


@pytest.mark.slow
def test_the_wheel(tmp_path, use):
    wheel, venv = build("wheel", tmp_path / "dist"), tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    run(*pip, "install", "--no-deps", "--no-index", wheel)
    # Our libraries stand in for a download. This line does not follow their link to the checkout.
    (next(venv.glob("lib/*/site-packages")) / "libraries.pth").write_text(
        sysconfig.get_path("purelib")
    )
    assert str(venv) in run(venv / "bin/python", "-Ic", "import app; print(app.__file__)")
    use(venv / "bin/haypile")


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_the_bundle(tmp_path, use):
    tree = build("tree", tmp_path / "dist")
    use(tree / "haypile")

    share = tree / "share"
    run("desktop-file-validate", share / "applications/haypile.desktop")
    run("appstreamcli", "validate", "--no-net", *share.glob("metainfo/*"))
    assert "--keep-last" in run("man", "--warnings", "-l", share / "man/man1/haypile.1.gz")
    complete = (
        f"source {share}/bash-completion/completions/haypile;"
        "COMP_WORDS=(haypile backup h); COMP_CWORD=2;"
        f'_haypile_completion {tree}/haypile; echo "${{COMPREPLY[@]}}"'
    )
    assert run("bash", "-c", complete) == "home\n"
    licensed = " ".join(os.listdir(share / "doc/haypile/licences")).lower()
    assert all(name in licensed for name in ("borgbackup", "pyside6", "libssl", "libpython"))
    assert all(name in licensed for name in ("pillow", "pi_heif", "pypdfium2"))
    assert list(share.glob("doc/haypile/licences/pypdfium2-*/*-pdfium.txt"))
