import pytest

pytest.register_assert_rewrite("tests.integration.backup.rig")


@pytest.fixture
def rig(service, source, tmp_path):
    from tests.integration.backup.rig import Rig

    return Rig(service, source, tmp_path)


@pytest.fixture(params=[False, True], ids=["engine", "borg create"])
def stock_borg(request):
    return request.param
