"""Erasing files from every backup."""
