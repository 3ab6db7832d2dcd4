"""Changes nothing. It keeps older versions away from plans that they would misread: they would
take a wildcard for a name, and skip Borg's rules and the list of uncovered data.
"""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
