"""The encrypted files that this computer keeps about a repository."""


def local_files(service, plan, position=0):
    return service._catalogs.local_files(plan.destinations[position])
