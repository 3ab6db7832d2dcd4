"""Starts the engine's child process and turns what it sends into events."""
