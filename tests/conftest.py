import subprocess
import sys

import pytest
from play import ROOT, Contest


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def cifar_folder(tmp_path_factory):
    unpack = ROOT.parent / "shared" / "cifar-10" / "unpack"
    if not unpack.exists():
        pytest.skip("needs the real CIFAR-10 beside the checkout")
    folder = tmp_path_factory.mktemp("cifar")
    subprocess.run([sys.executable, unpack, folder], check=True, capture_output=True)
    return folder / "cifar-10-batches-bin"


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path)
