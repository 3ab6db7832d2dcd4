"""The front ends: the window, the tray and the command line.

`main` picks one. `cli` and `gui` reach the application only through `app.service`, and share
nothing but the wording in `text`.
"""
