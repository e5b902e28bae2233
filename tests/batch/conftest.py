from pathlib import Path

import pytest


@pytest.fixture
def faults(tmp_path_factory, monkeypatch) -> Path:
    """The folder in which to name faults; see faults/sitecustomize.py."""
    folder = tmp_path_factory.mktemp("faults")
    monkeypatch.setenv("FAULTS", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("faults")))
    return folder
