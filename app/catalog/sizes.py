"""The last measurement of a plan's backups, kept for when the destination is away."""

import json

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.domain import codec
from app.domain.errors import Reason, ignoring
from app.domain.storage import Measurement

_SCHEMA = database.Schema("CREATE TABLE measurement (value TEXT NOT NULL);")


def load(file: DatabaseFile) -> Measurement | None:
    with ignoring(Reason.CATALOG_DAMAGED), database.reading(file, _SCHEMA) as connection:
        if text := connection.execute("SELECT value FROM measurement").get:
            try:
                return codec.decode(json.loads(text), Measurement)
            except codec.DECODING_ERRORS:
                pass
    return None


def save(file: DatabaseFile, measurement: Measurement) -> None:
    text = json.dumps(codec.encode(measurement), separators=(",", ":"))
    with database.typed_errors(file.path), database.creating(file, _SCHEMA) as connection:
        connection.execute("INSERT INTO measurement VALUES (?)", [text])
