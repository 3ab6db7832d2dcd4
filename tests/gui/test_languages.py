"""Every screen is translated, fits the smallest window, and can be used without a mouse."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.gui.tour import MARK

# The tour's own files, figures, dates, and the names of programs and keys.
NO_SENTENCE = re.compile(
    r"[~/]\S*.*|\S+\.(txt|csv|iso|raw)|Letter to .*|.*\bHome\b.*|Backup drive|Documents|Recordings"
    r"|[\d.,]+ ?(kB|MB|GB|sec|secs|min)|\d+ [A-Z][a-z]{2,3}( \d+)?|[A-Z][a-z]+day|zstd-\d+.*"
    r"|Haypile|Borg|Qt|Python|Linux|.*Linux.*|borg|\W*|[\d\W]+"
    r"|\S*(example\.com|nas\.local)\S*|\S*127\.0\.0\.1.*|\d+ minutes ago|[A-Z][a-z]+ \d{4}"
    r"|((Ctrl|Alt|Shift)\+)+\S+|Backspace|Del|Enter|Esc|F1|Menu|Space"
    r"|.+\.(jpg|png|pdf|odt)|(Documents|Pictures)( › \w+)? · [\d.]+ kB|Pictures|Camera|Thesis"
)


def tour(*options, language="en"):
    ended = subprocess.run(
        [sys.executable, "-m", "tests.gui.tour", *options],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"LANGUAGE": language},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert "Traceback" not in ended.stderr
    return json.loads(ended.stdout)


def findings(screens, kind):
    return {name: screen[kind] for name, screen in screens.items() if screen[kind]}


@pytest.mark.slow
def test_no_text_escapes_translation():
    screens = tour("--marked")
    texts = {
        re.sub("</?p.*?>", "", text) for screen in screens.values() for text in screen["texts"]
    }
    assert len(texts) > 200
    assert {text for text in texts if MARK not in text and not NO_SENTENCE.fullmatch(text)} == set()
    assert findings(screens, "nameless") == findings(screens, "no keyboard") == {}
    assert findings(screens, "cut off") == {}


@pytest.mark.parametrize(
    ("language", "status"),
    [("de", "Ihre Dateien sind gesichert"), ("fr", "Vos fichiers sont sauvegardés")],
)
@pytest.mark.slow
def test_no_text_is_cut_off(language, status):
    screens = tour(language=language)
    assert status in screens["overview"]["texts"]
    assert findings(screens, "cut off") == {}
    sizes = {name: screen["size"] for name, screen in screens.items()}
    assert {name: size for name, size in sizes.items() if size[0] > 900 or size[1] > 580} == {}
