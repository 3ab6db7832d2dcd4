"""The base of all dialogs. None runs its own event loop: each opens, returns and calls back."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QLayout, QWidget

from app.domain.destination import Destination
from app.domain.errors import Problem
from ui.gui.widgets.buttons import (
    Action,
    Button,
    button,
    destructive_button,
    link_button,
    primary_button,
)
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import Label
from ui.gui.widgets.layout import GAP, STRETCH, column, row
from ui.text.problems import describe
from ui.text.translate import _


class Dialog(QDialog):
    """A title, a text, a `body` and a row of `buttons`. Call `open`; it deletes itself."""

    def __init__(self, parent: QWidget | None, title: str, text: str = "", width: int = 440):
        super().__init__(parent.window() if parent else None)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.text = Label(text, wrap=True)
        self.body = column(spacing=10)
        self.buttons = row(STRETCH)
        heading = Label(title, bold=True, scale=1.2, wrap=True)
        heading.setMinimumWidth(width)
        layout = column(heading, self.text, self.body, self.buttons, spacing=GAP, grow=self.body)
        layout.setContentsMargins(20, 18, 20, 18)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self.text.setVisible(bool(text))
        # With no parent, only this connection keeps Python from collecting it while it is open.
        self.finished.connect(lambda: self)

    def add_button(
        self, text: str, action: Action, primary: bool = False, *, destructive: bool = False
    ) -> Button:
        """Enter presses the `primary` one. A `destructive` one is red."""
        make = destructive_button if destructive else primary_button if primary else button
        added = make(text, action)
        self.buttons.addWidget(added)
        added.setDefault(primary)
        return added

    def add_answer(
        self, text: str, action: Action, primary: bool = False, *, destructive: bool = False
    ) -> Button:
        """A button that closes the dialog, then acts."""
        return self.add_button(
            text, partial(self._answer, action), primary, destructive=destructive
        )

    def add_copy_button(self, problem: Problem | None) -> None:
        def copy() -> None:
            from ui.text.bug_report import report

            QApplication.clipboard().setText(report(problem))
            added.setText(_("Copied"))

        added = self.add_button(_("Copy details"), copy)

    def _answer(self, action: Action) -> None:
        self.accept()
        action()


class ProblemDialog(Dialog):
    def __init__(
        self,
        parent: QWidget | None,
        problem: Problem,
        actions: Sequence[tuple[str, Action]],
        at: Sequence[Destination] = (),
    ) -> None:
        super().__init__(parent, _("That did not work"), describe(problem, *at))
        self.problem = problem
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if problem.detail:
            details = text_view(_("Technical details"), problem.detail)
            self.body.addWidget(details)
            details.hide()
            reveal = link_button(_("Details"), lambda: details.setVisible(details.isHidden()))
            self.buttons.insertWidget(0, reveal)
            self.add_copy_button(problem)
        self.add_button(_("Close"), self.reject, primary=not actions).setFocus()
        for index, (text, action) in enumerate(actions, 1):
            self.add_answer(text, action, primary=index == len(actions)).setFocus()


def show_problem(
    parent: QWidget | None,
    problem: Problem,
    actions: Sequence[tuple[str, Action]] = (),
    at: Sequence[Destination] = (),
) -> ProblemDialog:
    """`at` has the destination where it arose, if any."""
    dialog = ProblemDialog(parent, problem, actions, at)
    dialog.open()
    return dialog


def confirm(
    parent: QWidget | None,
    title: str,
    text: str,
    verb: str,
    action: Action,
    *,
    destructive: bool = False,
) -> None:
    """Ask before something that is hard to undo. Enter and Escape both decline."""
    dialog = Dialog(parent, title, text)
    cancel = dialog.add_button(_("Cancel"), dialog.reject)
    dialog.add_answer(verb, action, primary=not destructive, destructive=destructive)
    cancel.setFocus()
    dialog.open()
