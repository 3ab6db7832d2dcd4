"""The dialogs for the commands around a backup."""
