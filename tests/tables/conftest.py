"""Files are read through the command too."""

from tests.cli.conftest import command, shared  # noqa: F401
