"""The text of OpenDocument and Microsoft Office files, without its formatting. See `lines.py`."""
