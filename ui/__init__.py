"""The front ends: the window, the tray and the command line."""
