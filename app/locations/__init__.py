"""What can be known or done at a location without Borg: a repository's files, and ssh.

Both the application and the engine use it.
"""
