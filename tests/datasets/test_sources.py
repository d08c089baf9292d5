import hashlib
import io
import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from PIL import Image
from support import free_port

from rcov.datasets import sources
from rcov.datasets.image_sets import read_eth80
from rcov.datasets.inria import FOLDERS, read_inria
from rcov.errors import InputError


def archive(*names):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        link = tarfile.TarInfo("Set/train_64x128_H96/pos")
        link.type, link.linkname = tarfile.SYMTYPE, "/somewhere/else"
        for member in (link, *map(tarfile.TarInfo, names)):
            tar.addfile(member, io.BytesIO())
    return stream.getvalue()


def source(port, content=b""):
    checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return sources.Source("Test", ("Set",), "marker", f"http://127.0.0.1:{port}/set.tar", checksum)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content, length = replies.pop()
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(content)

    def once(content, length=None):
        replies.append((content, length or len(content)))
        return server.server_port

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield once
        server.shutdown()


def test_a_download_with_links_is_unpacked_once(serve):
    good = archive("Set/marker")
    remote = source(serve(good), good)
    assert (remote.find(None) / "marker").exists()
    assert remote.find(None).name == "Set"


@pytest.mark.parametrize("fault", ["cut short", "checksum", "outside", "no server"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(serve, fault, tmp_path):
    content = archive("Set/marker", *["../../../escaped"] * (fault == "outside"))
    sent = {"cut short": content[:600], "checksum": content[::-1]}.get(fault, content)
    port = free_port() if fault == "no server" else serve(sent, len(content))
    with pytest.raises(InputError, match="DATA="):
        source(port, content).find(None)
    assert [p.name for p in tmp_path.rglob("*") if p.is_file() and p.suffix != ".lock"] == []


def test_a_named_folder_is_never_replaced_by_other_data(tmp_path):
    for folder, message in (
        (tmp_path / "absent", "no such folder"),
        (tmp_path, "holds no Test data"),
    ):
        with pytest.raises(InputError, match=message):
            source(0).find(folder)


def test_inria_in_the_official_layout_and_its_faults(tmp_path, rng):
    root = tmp_path / "INRIAPerson"
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        for name in ("crop1a", "crop1b", "crop2a"):
            Image.fromarray(rng.integers(0, 255, (160, 96, 4), np.uint8)).save(
                root / folder / f"{name}.png"
            )
    (root / "train_64x128_H96").symlink_to("broken")
    before = read_inria(tmp_path)
    assert before.test_photos == ["crop1", "crop1", "crop2"]
    assert read_inria(root, validation=True).test_photos == ["crop1", "crop1"]
    Image.new("L", (96, 160)).save(changed := root / "Test/neg/crop2a.png")
    assert read_inria(root).fingerprint != before.fingerprint
    changed.write_bytes(changed.read_bytes()[:50])
    with pytest.raises(InputError, match=r"Test.neg.crop2a\.png"):
        read_inria(root)


def test_the_real_data_sets_are_whole(data):
    inria, eth80 = read_inria(data), read_eth80(data)
    assert (
        len(inria.train.positives),
        len(inria.train.backgrounds),
        len(inria.test_backgrounds),
    ) == (2416, 1218, 453)
    assert len(inria.test_positives) in (1126, 1132)
    assert np.bincount(eth80.labels).tolist() == [10] * 8
    assert {len(views) for views in eth80.views} == {41}
