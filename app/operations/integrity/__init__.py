"""Checks, parity and repair.

Checks and parity take long, so they give way to other jobs and go on afterwards.
"""
