import pytest

from rtifmt import zonal
from tests.zonal import scenes


@pytest.fixture(scope="session")
def mesh(tmp_path_factory):
    return scenes.write_mesh(tmp_path_factory.mktemp("mesh") / "bust.obj")


@pytest.fixture(scope="session")
def capture(tmp_path_factory, mesh):
    """Shared: a test that changes it works on a copy."""
    folder = tmp_path_factory.mktemp("zonal") / "capture"
    zonal.simulate(mesh, folder, scenes.SIMULATION)
    return folder


@pytest.fixture(scope="session")
def random_pack(tmp_path_factory):
    path = tmp_path_factory.mktemp("pack") / "random.nzp"
    path.write_bytes(scenes.random_pack())
    return path
