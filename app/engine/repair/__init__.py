"""Repairs a repository, least harmful first."""
