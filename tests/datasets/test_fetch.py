import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from sk_perslay.datasets import fetch_tudataset


def archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for kind, text in {"A": "1,2", "graph_indicator": "1\n1", "graph_labels": "7"}.items():
            file.writestr(f"T/T_{kind}.txt", text)
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch):
    """Answers each request with the next entry of ``script``."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    script, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            action = script.pop(0)
            if action == "silence":
                done.wait(10)
            elif isinstance(action, int):
                self.send_error(action)
            else:
                body = b"<html>Sign in</html>" if action == "page" else archive()
                self.send_response(200)
                self.send_header("Content-Length", len(body))
                self.end_headers()
                self.wfile.write(body[:100] if action == "cut" else body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield script, f"http://127.0.0.1:{running.server_port}"
        done.set()
        running.shutdown()


def test_retries_and_then_uses_the_cache(server, tmp_path, monkeypatch):
    script, url = server
    script += [503, "cut", "whole"]
    monkeypatch.setenv("SK_PERSLAY_DATA", str(tmp_path / "new"))
    for _ in range(2):
        assert fetch_tudataset("T", base_url=url).target.tolist() == [7]
    assert not script and [path.name for path in (tmp_path / "new").iterdir()] == ["T.zip"]


def test_a_mirror_in_a_folder_and_the_usual_permissions(tmp_path):
    (original := tmp_path / "T.zip").write_bytes(archive())
    assert fetch_tudataset("T", data_home=tmp_path / "cache", base_url=tmp_path.as_uri()).target.tolist() == [
        7
    ]
    assert (tmp_path / "cache/T.zip").stat().st_mode == original.stat().st_mode


@pytest.mark.parametrize(
    ("actions", "options"),
    [([404], {}), (["whole"], {"max_bytes": 50}), *(([a, a], {}) for a in ("silence", "page", "cut"))],
)
def test_a_failure_leaves_nothing_and_says_where_the_file_goes(server, tmp_path, actions, options):
    script, url = server
    script += [*actions, "never asked for"]
    with pytest.raises(OSError, match="by hand") as caught:
        fetch_tudataset("T", data_home=tmp_path, base_url=url, n_retries=1, timeout=1, **options)
    assert str(tmp_path / "T.zip") in str(caught.value)
    assert len(script) == 1 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["../T", "/T", "a/b", "a\\b", "..", "", "C:T", "T\n"])
def test_a_name_cannot_leave_the_cache(server, tmp_path, name):
    with pytest.raises(ValueError, match="not a data set's name"):
        fetch_tudataset(name, data_home=tmp_path, base_url=server[1])
