"""A module for each command, listed in `main.COMMANDS` and imported only when it runs."""
