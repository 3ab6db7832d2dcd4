"""Runs the migrations."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import cast

import sqlalchemy as sa
from alembic import command
from alembic.config import Config


def upgrade(
    connect: Callable[[], sqlite3.Connection],
    changing: Callable[[sqlite3.Connection], AbstractContextManager[object]],
) -> None:
    """`changing` begins the transaction. It is one, so a killed migration changes nothing."""
    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
    try:
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "app.store:migrations")
            with changing(cast(sqlite3.Connection, connection.connection.driver_connection)):
                command.upgrade(config, "head")
    except sa.exc.DBAPIError as error:
        raise error.orig or error from None
