"""Reads the settings of Vorta, Pika Backup, borgmatic and Haypile. Writes and runs nothing."""
