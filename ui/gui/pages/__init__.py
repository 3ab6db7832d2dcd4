"""A package for each tab of a plan, which starts at its `page`, and `setup` for a new plan."""
