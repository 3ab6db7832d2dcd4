"""Tries a password with stock Borg, and takes a repository's key away."""

import configparser

from tests.support import stock


def opens(repository, password):
    try:
        stock.borg(repository, "list", password=password)
    except AssertionError as refusal:
        if "is incorrect" not in str(refusal):
            raise
        return False
    return True


def lose_key(repository):
    config = configparser.ConfigParser(interpolation=None)
    config.read(repository / "config")
    assert config.remove_option("repository", "key")
    with open(repository / "config", "w") as file:
        config.write(file)
