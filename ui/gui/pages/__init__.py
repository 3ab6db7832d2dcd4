"""A package for each page of a plan, which starts at its `page`, and `setup` for a new plan."""
