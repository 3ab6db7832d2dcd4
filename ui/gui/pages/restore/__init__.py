"""The restore page: find any version of any file, look at it, and bring it back."""
