"""The page "Schedule": timing, checks and the heartbeat. Start at `page`."""
