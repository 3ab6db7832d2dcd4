"""The page "History": past runs, with their files and logs. Start at `page`."""
