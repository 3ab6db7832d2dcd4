"""Icons, exclusion presets and translations."""
