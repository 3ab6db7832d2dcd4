"""The machine around us: folders, keyring, drives, mounts, power, network and notifications.

Most of it is asked over D-Bus (`bus.py`), with a timeout, and works without the service in
question. Signals arrive on a thread of their own (`listener.py`).
"""
