"""The manual and the list of shortcuts."""

import re

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QKeySequence, QShortcut, QTextDocument
from PySide6.QtTest import QTest

from ui.gui.help.pages import CONTENTS, ROOT, as_html, topics
from ui.gui.help.shortcuts import SHORTCUTS
from ui.gui.navigation import Page, topic_for

LISTED = [shortcut for section in SHORTCUTS.values() for shortcut in section]
HANDLED_BY_THE_LISTS = {"Ctrl+A", "Menu"}


def test_the_list_has_the_shortcuts_that_the_window_has(user, plan, back_up):
    back_up(plan)
    window = user.launch()
    for page in Page:
        window.view.show_page(page)
        user.settle()
    real = [keys for one in window.findChildren(QAction) for keys in one.shortcuts()]
    real += [one.key() for one in window.findChildren(QShortcut)]
    listed = {keys for shortcut in LISTED for keys in shortcut.keys}
    assert {
        keys.toString().replace("Return", "Enter") for keys in real
    } | HANDLED_BY_THE_LISTS == listed
    user.wait(window.isActiveWindow)
    QTest.keySequence(window, QKeySequence("Ctrl+?"))
    user.read("Previous plan")


def test_the_manual_lists_the_same_shortcuts():
    text = (ROOT / "reference/keyboard.md").read_text()
    rows = [row for row in re.findall(r"^\| (.+?) \| (.+) \|$", text, re.M) if row[0] != "Keys"]
    assert [keys for keys, _action in rows] == [" or ".join(each.keys) for each in LISTED]
    for (_keys, action), shortcut in zip(rows, LISTED, strict=True):
        assert action.startswith(shortcut.action)


def test_the_contents_name_every_page_and_every_link_and_picture_leads_somewhere():
    pages = {str(path.relative_to(ROOT)) for path in ROOT.glob("*/*.md")}
    named = {topic.page for topic in topics() if topic.page}
    assert named == {page for page in pages if not page.startswith("development/")}
    assert set(map(topic_for, Page)) <= named
    for page in (CONTENTS, *pages):
        for link in re.findall(r'<(?:a href|img src)="(?!https:)([^"]+)"', as_html(page)):
            name, _mark, anchor = link.partition("#")
            target = ((ROOT / page).parent / name if name else ROOT / page).resolve()
            assert target.is_file(), (page, link)
            inside = str(target.relative_to(ROOT.resolve()))
            assert not anchor or f'id="{anchor}"' in as_html(inside), (page, link)


def test_the_manual_opens_at_the_page_in_view_and_is_followed_and_searched(user, plan):
    window = user.launch()
    user.wait(window.isActiveWindow)
    QTest.keySequence(window, "Shift+F1")
    user.window, reader = window.manual, window.manual.reader
    user.wait(lambda: reader.toPlainText().startswith("The window"))
    picture = reader.document().resource(QTextDocument.ImageResource, QUrl("overview.png"))
    assert 400 < picture.width() < reader.viewport().width()
    assert reader.horizontalScrollBar().maximum() == 0

    reader.anchorClicked.emit(QUrl("../user/tray.md#when-a-desktop-service-is-missing"))
    user.wait(lambda: reader.page == "user/tray.md")
    assert reader.verticalScrollBar().value() > 0
    assert window.manual.list.currentItem().text() == "Tray and notifications"
    user.click("Back")
    user.wait(lambda: reader.page == "user/window.md")

    user.type("Search the manual", " xembed ", enter=True)
    user.wait(lambda: reader.textCursor().selectedText() == "XEmbed")
    user.type("Search the manual", "no such words as xyzzy")
    user.read("No page has these words")
