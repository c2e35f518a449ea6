import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit
from urllib.request import urlopen

import platformdirs
import pytest
from sklearn.datasets import _openml

from errband.bench import arena, openml
from errband.core.errors import ErrbandError

TASK = openml.Task(7, 8, "price(a)", rows=6, inputs=3)
TABLE = b"""@RELATION gems

@ATTRIBUTE cut {Ideal, 'Very Good'}
@ATTRIBUTE price(a) INTEGER
@ATTRIBUTE angle {11.2, 2.0}
@ATTRIBUTE depth REAL

@DATA
'Very Good',10,2.0,-1.125
Ideal,20,11.2,1e-07
Ideal,30,2.0,3.5
'Very Good',40,2.0,4.5
Ideal,50,11.2,5.5
Ideal,60,2.0,6.5
"""
SPLITS = (
    "@relation gems_splits\n\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n"
    "@attribute repeat numeric\n@attribute fold numeric\n\n@data\n"
    + "".join(
        f"{'TEST' if (row + repeat) % 3 == fold else 'TRAIN'},{row},{repeat},{fold}\n"
        for repeat in range(2)
        for fold in range(3)
        for row in (5, 3, 1, 0, 2, 4)
    )
).encode()
SPLITS_PATH, TABLE_PATH = "/api_splits/get/7/Task_7_splits.arff", "/data/v1/download/9"


def pages(host):
    description = {"name": "gems", "status": "active", "format": "ARFF", "description": ""}
    description |= {"file_id": "9", "url": host + TABLE_PATH}
    description["md5_checksum"] = hashlib.md5(TABLE).hexdigest()
    kinds = {"cut": "nominal", "price(a)": "numeric", "angle": "nominal", "depth": "numeric"}
    plain = dict.fromkeys(("is_target", "is_ignore", "is_row_identifier"), "false")
    features = [
        {"index": str(at), "name": name, "data_type": kind, "number_of_missing_values": "0"} | plain
        for at, (name, kind) in enumerate(kinds.items())
    ]
    rows = {"name": "NumberOfInstances", "value": "6.0"}
    answers = {
        "8": {"data_set_description": description},
        "features/8": {"data_features": {"feature": features}},
        "qualities/8": {"data_qualities": {"quality": [rows]}},
    }
    documents = {f"/api/v1/json/data/{path}": json.dumps(v).encode() for path, v in answers.items()}
    return documents | {SPLITS_PATH: SPLITS, TABLE_PATH: TABLE}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.pages.get(self.path)
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """An imitation of OpenML, to which every request is turned."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        host = f"http://127.0.0.1:{server.server_port}"
        server.pages = pages(host)
        monkeypatch.setattr(openml, "SPLITS", host + urlsplit(openml.SPLITS).path)
        monkeypatch.setattr(_openml, "urlopen", lambda r, **_: urlopen(host + r.selector))
        monkeypatch.setattr(_openml.time, "sleep", lambda _: None)
        monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path)
        monkeypatch.setitem(arena.TASKS, "gems", TASK)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ERRBAND_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_task_is_downloaded_once_with_its_levels_and_first_split(server):
    first = arena.load_arena("gems")
    server.pages.clear()
    data = arena.load_arena("gems")
    assert data.digest == first.digest
    assert (data.y.tolist(), data.test.tolist()) == ([10, 20, 30, 40, 50, 60], [0, 3])
    assert {name: data.x[name][:2].tolist() for name in data.x.names} == {
        "cut": ["Very Good", "Ideal"],
        "angle": [2.0, 11.2],
        "depth": [-1.125, 1e-7],
    }


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        (SPLITS_PATH, None, "answered 404"),
        (TABLE_PATH, None, "answered 404"),
        (SPLITS_PATH, b"<html>Back soon</html>", "not a list of splits"),
        (SPLITS_PATH, SPLITS.replace(b"TRAIN,4,0,0\n", b""), "does not hold out 2 of 6"),
        (SPLITS_PATH, SPLITS.replace(b"TRAIN,4,0,0", b"TEST,4,0,0"), "does not hold out 2 of 6"),
        (TABLE_PATH, TABLE.replace(b"60", b"61"), "md5"),
        ("/api/v1/json/data/8", b"{}", "discarded"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(server, tmp_path, path, body, message):
    server.pages[path] = body
    with pytest.raises(ErrbandError, match=f"gems.csv.gz.*{message}.*--data-dir"):
        arena.load_arena("gems")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_table_of_another_size_is_refused(server):
    with pytest.raises(ErrbandError, match="does not have 6 rows of 4 inputs"):
        openml.fetch_task(replace(TASK, inputs=4), "gems.csv.gz")


def test_without_a_network_the_message_says_how_to_supply_the_files(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(ErrbandError, match=r"could not be reached.*--data-dir or ERRBAND_DATA"):
        arena.load_arena("gems")
