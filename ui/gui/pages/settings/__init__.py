"""The pages that change a plan, and the preferences."""
