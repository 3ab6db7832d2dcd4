import pytest


@pytest.fixture
def rig(driver, real_start):
    """The earlier name that test_catalog_worker.py still uses."""
    driver.start = driver.start_backup
    return driver


@pytest.fixture(params=[False, True], ids=["engine", "borg create"])
def stock_borg(request):
    return request.param
