"""Choosing files and folders. Answers are bytes, whatever the locale."""

import os
from collections.abc import Callable, Iterable
from urllib.parse import quote_from_bytes, unquote_to_bytes

from PySide6.QtCore import QDir, Qt, QUrl, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from ui.gui.widgets.layout import Card


class DropCard(Card):
    """Takes files from a file manager: the one way to pick names that Qt cannot list."""

    dropped = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_paths(event.mimeData().urls()):
            _accept_as_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        _accept_as_copy(event)
        self.dropped.emit(local_paths(event.mimeData().urls()))


def _accept_as_copy(event: QDropEvent) -> None:
    """Never as a move, after which the file manager would delete the original."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()


def local_paths(urls: Iterable[QUrl]) -> list[bytes]:
    """Through percent-encoding, the one form in which Qt keeps bytes that are not UTF-8."""
    encoded = QUrl.ComponentFormattingOption.FullyEncoded
    return [os.path.normpath(unquote_to_bytes(u.path(encoded))) for u in urls if u.isLocalFile()]


def pick_folder(
    parent: QWidget,
    title: str,
    chosen: Callable[[bytes], object],
    start: bytes | None = None,
    hidden: bool = False,
) -> None:
    mode = QFileDialog.FileMode.Directory
    _pick(parent, title, mode, lambda paths: chosen(paths[0]), start, hidden)


def pick_file(parent: QWidget, title: str, chosen: Callable[[bytes], object]) -> None:
    mode = QFileDialog.FileMode.ExistingFile
    _pick(parent, title, mode, lambda paths: chosen(paths[0]), None, hidden=True)


def pick_files(
    parent: QWidget, title: str, chosen: Callable[[list[bytes]], object], start: bytes | None = None
) -> None:
    _pick(parent, title, QFileDialog.FileMode.ExistingFiles, chosen, start, hidden=True)


def pick_new_file(
    parent: QWidget, title: str, name: str, chosen: Callable[[bytes], object]
) -> None:
    """The dialog asks before an existing file is chosen."""
    _pick(parent, title, QFileDialog.FileMode.AnyFile, lambda p: chosen(p[0]), None, False, name)


def _pick(
    parent: QWidget,
    title: str,
    mode: QFileDialog.FileMode,
    chosen: Callable[[list[bytes]], object],
    start: bytes | None,
    hidden: bool,
    new_name: str = "",
) -> None:
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly, mode is QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.DontResolveSymlinks)
    if hidden:
        dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
    dialog.setSupportedSchemes(["file"])
    dialog.setDirectoryUrl(QUrl("file://" + quote_from_bytes(start or os.path.expanduser(b"~"))))
    if new_name:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(new_name)

    def accepted() -> None:
        if paths := local_paths(dialog.selectedUrls()):
            chosen(paths)

    dialog.accepted.connect(accepted)
    dialog.open()
