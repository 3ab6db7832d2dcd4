"""Haypile without its front ends. They call it through `service.py`, with `domain`'s values.

Imports point down this list: operations, importers, engine, jobs, locations and store, catalog,
desktop, decoder, domain, launch, program. See docs/development/architecture.md.
"""
