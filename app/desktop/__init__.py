"""The machine around us: folders, keyring, drives, power, network, notifications."""
