import hashlib
import io
import tarfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from PIL import Image
from support import free_port

from rcov.datasets import sources
from rcov.datasets.daimler import read_daimler_backgrounds
from rcov.datasets.image_sets import read_eth80
from rcov.datasets.inria import FOLDERS, SOURCE, read_inria
from rcov.datasets.tud import with_side_views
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
    address = sources.Address(f"http://127.0.0.1:{port}/set.tar", checksum)
    return sources.Source("Test", ("Set",), "marker", (address,))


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


@pytest.mark.parametrize("pixels", ["right", "wrong"])
def test_a_mirror_follows_a_dead_address_and_is_known_by_its_pixels(serve, pixels):
    port = serve(archive("repository-1a2b/Set/marker", f"repository-1a2b/Set/{pixels}"))
    mirror = sources.Address(f"http://127.0.0.1:{port}/a.tar.gz", fingerprint="right")
    remote = replace(
        source(0),
        addresses=(*source(free_port()).addresses, mirror),
        fingerprint_of=lambda root: max(root.iterdir()).name,
    )
    if pixels == "right":
        assert (remote.find(None) / "right").exists()
    else:
        with pytest.raises(InputError, match="its pixels are not"):
            remote.find(None)


def test_daimlers_missing_archives_are_named(tmp_path):
    for name in ("1", "2", "3", "T1", "T2"):
        (tmp_path / name / "ped_examples").mkdir(parents=True)
        Image.new("L", (18, 36)).save(tmp_path / name / "ped_examples" / "a.pgm")
    with pytest.raises(InputError, match=r"add-1\.tar\.gz, .*add-2.*add-3"):
        read_daimler_backgrounds(tmp_path)


def test_a_named_folder_is_never_replaced_by_other_data(tmp_path):
    for folder, message in (
        (tmp_path / "absent", "no such folder"),
        (tmp_path, "holds no Test data"),
    ):
        with pytest.raises(InputError, match=message):
            source(0).find(folder)


@pytest.fixture
def root(tmp_path, rng):
    root = tmp_path / "INRIAPerson"
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        for name in ("crop1a", "crop1b", "crop2a"):
            Image.fromarray(rng.integers(0, 255, (160, 96, 4), np.uint8)).save(
                root / folder / f"{name}.png"
            )
    return root


def test_side_views_are_cut_as_inrias_people_are_and_join_only_the_training_set(root):
    (folder := root.parent / "train-400").mkdir()
    pixels = np.zeros((400, 500), np.uint8)
    pixels[50:250, 300:340] = 200  # the left half of the box
    Image.fromarray(pixels).save(folder / "a.png")
    (folder / "train-400.idl").write_text('"a.png": (300, 50, 380, 250):302;\n' * 2)
    inria = read_inria(root, colour=True)
    both = with_side_views(inria, root.parent)
    (*_, first, second), test = both.train.positives, both.test_positives
    assert (len(both.train.positives), first.shape, test) == (5, (4, 160, 96), inria.test_positives)
    rows, columns = np.nonzero(first[0] > 100)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (32, 127, 29, 47)
    assert (second == first[..., ::-1]).all()


def test_inria_in_the_official_layout_and_its_faults(tmp_path, root):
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
    mirrored = inria.fingerprint == SOURCE.addresses[-1].fingerprint
    assert len(inria.test_positives) == (1126 if mirrored else 1132)
    assert np.bincount(eth80.labels).tolist() == [10] * 8
    assert {len(views) for views in eth80.views} == {41}
