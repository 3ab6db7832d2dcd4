"""The one way in which tests wait: for a condition, and never for a time."""

import time

TIMEOUT = 200
"""In seconds. It only ends a test that has failed, so it is generous enough for a busy machine."""

_FIRST_INTERVAL, _LONGEST_INTERVAL = 0.004, 0.05


def wait_for(condition, failure=None, *, pause=time.sleep, interval=None):
    """Returns the condition's first true value.

    `failure` is the message after the timeout, or a function that gives it. `pause` spends the
    seconds between two tries; the window's tests pass one that handles Qt's events. Unless an
    `interval` is given, the tries become rarer as time passes.
    """
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        if waited > TIMEOUT:
            message = failure() if callable(failure) else failure
            raise AssertionError(message or f"Timed out waiting for {condition}")
        pause(interval or min(max(waited / 5, _FIRST_INTERVAL), _LONGEST_INTERVAL))
    return value
