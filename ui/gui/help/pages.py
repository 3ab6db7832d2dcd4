"""The manual's pages, turned from Markdown into the HTML that Qt can show."""

import re
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from resources import RESOURCES

ROOT = RESOURCES / "manual"
CONTENTS = "README.md"

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_SECTION_OR_LINK = re.compile(r"^(?:## (.+)|- \[(.+)\]\((.+)\))", re.MULTILINE)


@dataclass(frozen=True)
class Topic:
    title: str
    page: str
    """Its path below ROOT. Empty for a heading above other topics."""
    words: str = ""
    """All of its text, folded for searching."""


def topics() -> list[Topic]:
    """In the order of the contents page."""
    return [
        Topic(heading, "") if heading else Topic(title, page, _read(page).casefold())
        for heading, title, page in _SECTION_OR_LINK.findall(_read(CONTENTS))
    ]


def as_html(page: str) -> str:
    tokens = _MARKDOWN.parse(_read(page))
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", _anchor(following.content))
        elif token.type == "table_open":
            token.attrs = {"width": "100%", "cellspacing": "0"}
    html: str = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return html.replace("\n</code></pre>", "</code></pre>")


def _read(page: str) -> str:
    return (ROOT / page).read_text("utf-8")


def _anchor(heading: str) -> str:
    """As code hosts make them, so that one link works in both."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
