"""The command line. It needs no display and never imports Qt.

Start at `main`, which finds a module in `commands`, and gives it a `context.CliContext`. A command
starts jobs in the service and blocks in `waiting`. `exits` turns errors into exit codes.
"""
