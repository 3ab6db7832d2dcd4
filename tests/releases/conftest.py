from tests.integration.cli.conftest import haypile  # noqa: F401
