"""Does the heavy work, in a process of its own for each task.

`main.py` receives the task and picks its handler. That process, the *main process*, alone opens
the repository, through `repository/`. A task that needs more cores forks *workers* first
(`runtime/`). The *parent* is the window or the command that started the engine.
"""
