"""The encrypted files that this computer keeps about a repository."""

from app.operations.access import Access


def local_files(service, plan, position=0):
    return Access(service._context).local_files(plan.destinations[position])
