"""Past runs, with their files and logs."""
