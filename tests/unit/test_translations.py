"""Each language has every text of the source, with the same placeholders."""

import ast
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from babel.messages import extract, pofile

ROOT = Path(__file__).parents[2]
CATALOGS = sorted(ROOT.glob("resources/locale/*/LC_MESSAGES/haypile.po"))
# What shows its arguments to the user.
SHOWING = re.compile(
    r"(Elided)?Label|Button|Card|Column(Spec)?|Dialog|EmptyState|Q(CheckBox|RadioButton|Action)|confirm"
    r"|(primary_|link_)?button|title|heading|hint|say|message|result|add_(button|answer)"
    r"|add(Action|Menu|Row|Tab|Item)|set(Text|ToolTip|PlaceholderText|WindowTitle|Accessible\w+)"
    r"|ClickException|UsageError|BadParameter"
)


@cache
def in_the_source():
    return {found[2] for found in extract.extract_from_dir(ROOT / "ui")}


def placeholders(text):
    return set(re.findall(r"{[^}]*}|--[a-z]+(?:-[a-z]+)*", text))


def test_french_and_german_are_there():
    assert {"de", "fr"} <= {path.parents[1].name for path in CATALOGS}


@pytest.mark.parametrize("path", CATALOGS, ids=lambda path: path.parents[1].name)
def test_the_language_is_complete(path):
    with path.open("rb") as file:
        messages = [message for message in pofile.read_po(file) if message.id]
    assert not {message.id for message in messages} ^ in_the_source(), "run packaging/translate"
    for message in messages:
        ids, texts = (x if message.pluralizable else [x] for x in (message.id, message.string))
        assert all(texts), ids
        assert not message.fuzzy, ids
        for number, text in enumerate(texts):
            assert placeholders(text) == placeholders(ids[min(number, 1)]), text


def escapes(source):
    """Words that are shown without gettext, and texts that are built before they are looked up."""
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        if name in ("_", "ngettext") and not isinstance(call.args[0], ast.Constant):
            yield ast.unparse(call)
        shown = [each.value for each in call.keywords if each.arg in ("help", "epilog")]
        for argument in shown + (call.args if SHOWING.fullmatch(name) else []):
            for part in argument.values if isinstance(argument, ast.JoinedStr) else [argument]:
                text = part.value if isinstance(part, ast.Constant) else ""
                if isinstance(text, str) and re.search(r"[A-Z][a-z]+|[a-z]+ [a-z]+", text):
                    yield text


def test_the_search_for_escapes_finds_them():
    source = 'Label("Done"); hint(f"left out {x}"); _(f"{x}"); option(help="Why"); Label(_("Ok"))'
    assert len(list(escapes(source))) == 4


def test_no_text_in_the_source_escapes():
    found = {text for path in ROOT.glob("ui/**/*.py") for text in escapes(path.read_text())}
    assert found <= {"Haypile", "pg_dump shop"}


@pytest.mark.parametrize(
    ("language", "words"), [("de", ["Aufruf:", "Einen Plan"]), ("fr", ["Utilisation", "Créer un"])]
)
def test_the_command_line_speaks_the_language(language, words):
    command = [Path(sys.executable).with_name("haypile"), "add", "--help"]
    shown = subprocess.check_output(command, env=os.environ | {"LANGUAGE": language}, text=True)
    assert all(word in shown for word in words), shown
