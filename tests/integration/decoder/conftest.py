from contextlib import closing

import pytest

from app.decoder.client import Decoder
from app.domain.decoded import UndecodableError


@pytest.fixture(scope="module")
def decoder():
    with closing(Decoder(seconds=200)) as made:
        yield made


@pytest.fixture
def refusal():
    def why(request, *arguments):
        with pytest.raises(UndecodableError) as raised:
            request(*arguments)
        return raised.value.why

    return why
