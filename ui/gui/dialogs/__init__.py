"""A module for each dialog. Pages open most of them through `actions` and `fixes`."""
