"""Click's own messages. It asks gettext for them and ships no translations, so ours has them."""

import gettext
from importlib.resources import files

from ui.text.translate import _, ngettext


def lend_our_catalog() -> None:
    gettext.bindtextdomain("haypile", str(files("resources") / "locale"))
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
