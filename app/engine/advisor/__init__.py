"""Forecasts the size and time of a full backup under each compression."""
