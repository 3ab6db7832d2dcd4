"""Everything but the front ends. Never imports Qt."""
