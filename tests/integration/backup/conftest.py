import pytest


@pytest.fixture(params=[False, True], ids=["engine", "borg create"])
def stock_borg(request):
    return request.param
