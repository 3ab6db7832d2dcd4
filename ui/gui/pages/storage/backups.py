"""The list of backups, with ticking and pinning."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QStackedWidget

from app.domain.plan import Role
from app.domain.retention import Keep, Verdict
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.storage.feed import StorageFeed
from ui.gui.pages.storage.verdicts import VerdictList
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.labels import SMALL, ElidedLabel
from ui.gui.widgets.layout import Card, add_to, row
from ui.text.translate import _, ngettext


class BackupsCard(Card):
    """The ticks follow Haypile's proposal, until the user changes one."""

    ticks_changed = Signal()

    def __init__(self, feed: StorageFeed, remove: Action) -> None:
        super().__init__()
        self.setAccessibleName(_("Backups"))
        self._feed, self._remove = feed, remove
        self._by_hand: set[str] | None = None
        self._shown: Sequence[Verdict] = ()
        self._revealed: list[str] = []
        self.list = VerdictList()
        self.empty = EmptyState("history")
        self._stack = QStackedWidget()
        self._stack.addWidget(self.list)
        self._stack.addWidget(self.empty)
        self.count = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.reset = link_button(_("Reset ticks"), self.reset_ticks)
        self.pin = link_button(_("Pin"), self._toggle_pin)
        self.pin.setToolTip(_("A pinned backup is never removed."))
        footer = row(self.count, self.reset, self.pin, spacing=14, grow=self.count)
        footer.setContentsMargins(6, 0, 6, 0)
        self.body.setContentsMargins(10, 8, 10, 8)
        self.body.setSpacing(4)
        add_to(self.body, self._stack, footer, grow=self._stack)

        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._tick_action = shortcut(self.list, _("Tick or untick"), ["Space"], self._toggle_ticks)
        self._pin_action = shortcut(self.list, _("Pin"), ["Ctrl+P"], self._toggle_pin)
        self._remove_action = shortcut(self.list, _("Remove…"), ["Delete"], self._remove_selected)
        self.list.rows.ticked.connect(lambda name, on: self._tick({name}, on))
        self.list.selectionModel().selectionChanged.connect(self._enable_actions)
        feed.switched.connect(self.reset_ticks)

    @property
    def by_hand(self) -> bool:
        return self._by_hand is not None

    @property
    def ticked(self) -> list[str]:
        """Oldest first."""
        ticks = self._proposal if self._by_hand is None else self._by_hand
        return [v.backup.name for v in self._shown if v.backup.name in ticks and not v.protected]

    @property
    def _proposal(self) -> set[str]:
        return set(self._feed.figures.proposal or ()) if self._feed.figures else set()

    def reset_ticks(self) -> None:
        self._by_hand = None
        self._show_ticks()

    def show_state(self) -> None:
        feed, figures = self._feed, self._feed.figures
        verdicts = figures.report.verdicts if figures else ()
        self.list.rows.alone = figures.alone if figures else {}
        self.list.rows.ticks = () if feed.plan.role is Role.ACTIVE else None
        if verdicts != self._shown:
            self._shown = verdicts
            self.list.show_verdicts(verdicts, feed.bridge.service.now())
        is_known = feed.problem or (figures and not feed.measuring)
        self._stack.setCurrentWidget(self.empty if is_known and not verdicts else self.list)
        if feed.problem:
            self.empty.say(_("The backups cannot be listed yet"))
        else:
            self.empty.say(_("No backups yet"), _("Each will be listed here, with why it stays."))
        total = len(verdicts)
        self.count.setText(ngettext("{count} backup", "{count} backups", total) if total else "")
        self._show_ticks()
        self._enable_actions()

    def _show_ticks(self) -> None:
        ticked = self.ticked
        if self.list.rows.ticks is not None:
            self.list.rows.ticks = set(ticked)
        if ticked and not self.by_hand and ticked != self._revealed:
            self._revealed = ticked
            middle = QAbstractItemView.ScrollHint.PositionAtCenter
            self.list.scrollTo(self.list.index_of(ticked[-1]), middle)
        self.list.viewport().update()
        self.reset.setVisible(self.by_hand)
        self.ticks_changed.emit()

    def _tick(self, names: set[str], on: bool) -> None:
        ticks = set(self.ticked) | names if on else set(self.ticked) - names
        self._by_hand = None if ticks == self._proposal else ticks
        self._show_ticks()

    def _removable(self) -> set[str]:
        is_active = self.list.rows.ticks is not None
        return {each.backup.name for each in self.list.chosen() if is_active and not each.protected}

    def _toggle_ticks(self) -> None:
        names = self._removable()
        self._tick(names, not names <= set(self.ticked))

    def _remove_selected(self) -> None:
        self._by_hand = self._removable()
        self._show_ticks()
        self._remove()

    def _enable_actions(self) -> None:
        chosen = self.list.chosen()
        can_pin = bool(chosen) and self.list.rows.ticks is not None
        for control in (self.pin, self._pin_action):
            control.setText(_("Unpin") if _all_pinned(chosen) else _("Pin"))
            control.setEnabled(can_pin)
        self.pin.setVisible(bool(self._shown) and self.list.rows.ticks is not None)
        for action in (self._tick_action, self._remove_action):
            action.setEnabled(bool(self._removable()))

    def _toggle_pin(self) -> None:
        bridge, chosen = self._feed.bridge, self.list.chosen()
        pin = partial(
            bridge.service.pruning.pin, self._feed.plan.id, pinned=not _all_pinned(chosen)
        )
        bridge.save(self, lambda: [pin(verdict.backup.name) for verdict in chosen])


def _all_pinned(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and all(Keep.PINNED in verdict.reasons for verdict in verdicts)
