"""Making, changing, importing and recovering plans, and erasing files from their backups.

Whatever comes from a settings file or a repository is untrusted, and is checked like typed input.
"""
