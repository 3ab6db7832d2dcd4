"""Haypile without its front ends. They reach it through `service.py` alone.

Imports point down this list: operations, importers, engine, jobs, locations and store, catalog,
desktop, domain. See docs/development/architecture.md.
"""
