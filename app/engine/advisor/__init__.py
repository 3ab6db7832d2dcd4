"""Forecasts the size and time of a full backup under each compression.

The main process compresses a sample of the sources, and measures the destination's speed.
"""
