"""A new computer: restoring everything, then taking the plan over."""
