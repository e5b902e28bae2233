import pytest

import rtifmt
from tests.modes.matte_file import DOME, matte_file
from tests.random_files import header_for, random_file


@pytest.fixture(scope="session")
def matte():
    return rtifmt.open(matte_file())


@pytest.fixture(scope="session")
def rough_bytes():
    """Noise that spans several tiles, and four patches of solved normals."""
    return random_file(header_for(301, 270, step=0.3, networks=2, lights=DOME))


@pytest.fixture(scope="session")
def rough(rough_bytes):
    return rtifmt.open(rough_bytes)
