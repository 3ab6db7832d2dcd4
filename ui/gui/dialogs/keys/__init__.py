"""The key and the password: the recovery sheet, export, import, and changing the password."""
