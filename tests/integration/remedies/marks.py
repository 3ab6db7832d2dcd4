"""The mark of a test that meets a reason, does what the user is told, and compares a restore."""


def follows(*reasons):
    """For any test below tests/. test_completeness.py says what is asked of a marked test."""

    def mark(test):
        test.followed_reasons = followed_by(test) | set(reasons)
        return test

    return mark


def followed_by(test):
    return getattr(test, "followed_reasons", set())
