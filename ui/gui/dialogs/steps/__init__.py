"""The steps that choose a destination, for set-up, adding and editing. Start at `flow`."""
