"""Words for the application's typed values, shared by both front ends."""
