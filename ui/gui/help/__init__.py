"""The manual and the list of shortcuts. `resources/manual` is a link to `docs`."""
