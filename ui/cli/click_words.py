"""Translations of Click's own messages, for which Click ships none."""

import gettext

from resources import RESOURCES
from ui.text.translate import _, ngettext


def use_our_translations() -> None:
    gettext.bindtextdomain("haypile", RESOURCES / "locale")
    gettext.textdomain("haypile")


def _for_the_extractor() -> None:
    _("Usage:")
    _("Options")
    _("Commands")
    _("Show this message and exit.")
    _("Show the version and exit.")
    _("Missing argument")
    _("Missing option")
    _("Missing command.")
    _("No such command {name!r}.")
    _("No such option {name!r}.")
    _("Invalid value for {param_hint}: {message}")
    _("{value!r} is not a valid {number_type}.")
    _("{value} is not in the range {range}.")
    _("required")
    ngettext(
        "Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments.", 1
    )
