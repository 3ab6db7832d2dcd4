"""The page "Files to back up". Start at `page`, which saves what its cards change."""
