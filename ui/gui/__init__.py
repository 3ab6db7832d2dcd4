"""The window and the tray. Start at `application`, then read `bridge` and `window`.

All of this runs on Qt's GUI thread, which must never wait. A service call that may block is given
to `Bridge`, which runs it on a background thread and calls back on the GUI thread. It brings the
service's events there too. A docstring that says "Blocks" marks code for those background threads.
Imports point from `pages` to `dialogs` to `widgets`. Those inside functions keep start-up fast.
"""
