"""The user's language and locale. Never translate an f-string: format after translating."""

import gettext
import os
from functools import cache

from babel import Locale, UnknownLocaleError, numbers

from resources import RESOURCES

# For the C locale and unknown ones: English, with grouped digits and a 24-hour clock.
_PLAIN_LOCALE = Locale("en", "GB")

_catalog = gettext.translation("haypile", RESOURCES / "locale", fallback=True)
_plural_form = _catalog.ngettext

_ = _catalog.gettext
pgettext = _catalog.pgettext


def ngettext(singular: str, plural: str, number: int) -> str:
    """Unlike gettext's own, it also writes the number in place of `{count}`."""
    return _plural_form(singular, plural, abs(number)).replace("{count}", count(number))


def count(number: int) -> str:
    if abs(number) < 1000:  # Babel is slow, and these need no separators.
        return str(number)
    return numbers.format_decimal(number, locale=user_locale("LC_NUMERIC"))


def user_locale(category: str) -> Locale:
    """The user's conventions for LC_TIME or LC_NUMERIC."""
    setting = os.environ.get("LC_ALL") or os.environ.get(category) or os.environ.get("LANG", "")
    return _parsed_locale(setting)


@cache
def _parsed_locale(setting: str) -> Locale:
    try:
        locale = Locale.parse(setting)
    except (ValueError, UnknownLocaleError):
        return _PLAIN_LOCALE
    return _PLAIN_LOCALE if locale.variant == "POSIX" else locale


def text_locale() -> Locale:
    """The language of our sentences, for phrases that become part of one."""
    return _parsed_locale(pgettext("the code of this translation's language", "en"))
