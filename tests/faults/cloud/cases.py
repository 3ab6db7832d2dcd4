"""The pairs of operation and fault that the cloud's seeds go through."""

import functools
import random

from tests.faults.cloud.computers import SERVERS
from tests.faults.cloud.faults import FAULTS
from tests.faults.cloud.operations import OPERATIONS

_CASES = 500


@functools.cache
def cloud_cases():
    """Every pair once, on one kind of server. Some of those that write come on the other too."""
    rng, once, again = random.Random(0), [], []
    for name, operation in OPERATIONS.items():
        for fault, make in FAULTS.items():
            if make(None).applies_to(operation):
                one, other = ((f"{kind}-{name}", fault) for kind in rng.sample([*SERVERS], 2))
                once.append(one)
                again += [other] if operation.writes else []
    return rng.sample(once + rng.sample(again, _CASES - len(once)), _CASES)
