import atexit
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer

import hypothesis
import pytest
from play import Contest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# Tests run side by side, where spinning threads would starve each other.
os.environ["GOMP_SPINCOUNT"] = "1000"
# No test may reach for the real mirrors, or send a loopback request through a proxy.
os.environ |= {"DLCG_MIRROR": "file:///no/such/mirror", "no_proxy": "127.0.0.1"}
# Nor may one write to the history of whoever runs it.
os.environ["DLCG_HOME"] = tempfile.mkdtemp()
atexit.register(shutil.rmtree, os.environ["DLCG_HOME"])


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path)


@pytest.fixture
def serve():
    """Starts a loopback server for a handler class, and gives its address."""
    with ExitStack() as stack:

        def start(handler):
            handler.log_message = lambda *arguments: None
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
