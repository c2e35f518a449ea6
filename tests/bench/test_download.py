import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from errband.bench import download, uci
from errband.core.errors import ErrbandError

CONTENT = b"5\n17\n200\n"
FILE = "yacht/gap/index_test_0.txt"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body, length = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answer = [], (200, CONTENT, len(CONTENT))
        monkeypatch.setattr(download, "SOURCE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(
            download, "checksums", lambda: {FILE: hashlib.sha256(CONTENT).hexdigest()}
        )
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ERRBAND_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_good_file_is_downloaded_once(server):
    for _ in range(2):
        assert uci.read_test_rows("yacht", "gap", 0).tolist() == [5, 17, 200]
    assert server.asked == ["/gap/yacht/data/index_test_0.txt"]


def test_a_damaged_copy_is_downloaded_again(server):
    download.fetch(FILE).write_bytes(b"5\n")
    assert download.fetch(FILE).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, CONTENT[:4], len(CONTENT)), "cut short"),
        ((200, CONTENT[:4], 4), "wrong SHA-256"),
        ((200, b"6\n17\n200\n", len(CONTENT)), "wrong SHA-256"),
        ((404, b"", 0), "answered 404"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(server, tmp_path, answer, message):
    server.answer = answer
    with pytest.raises(ErrbandError, match=f"{FILE}.*{message}"):
        download.fetch(FILE)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_without_a_network_the_message_says_how_to_supply_the_files(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "SOURCE", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ErrbandError, match=r"could not be reached.*--data-dir or ERRBAND_DATA"):
            download.fetch(FILE)


def test_a_table_lies_beside_its_standard_splits():
    assert download.remote_path("naval/data.txt") == "standard/naval/data/data.txt"


def test_the_checksums_are_those_of_the_published_files(shared):
    folder = shared / "data" / "uci"
    assert download.checksums() == {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*.txt")
    }
