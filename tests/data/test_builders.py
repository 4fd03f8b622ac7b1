import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from kerassent import KerassentError
from kerassent.data import builders
from kerassent.data.datasets import load_test
from kerassent.data.sources import DATA_SETS, Source, get_sources
from kerassent.schema.examples import Example


def write_twitter(directory, target):
    directory.mkdir(exist_ok=True)
    for name in ("train.raw", "test.raw"):
        (directory / name).write_text(f"i love $T$\n{target}\n1\nso $T$ broke\n{target}\n-1\n")


def test_every_download_is_pinned():
    for name, data_set in DATA_SETS.items():
        assert bool(get_sources(name)) == bool(data_set.path_pattern)
        for source in get_sources(name).values():
            assert len(source.url.split("/")[5]) == 40 and len(source.sha256) == 64


def test_editing_a_local_file_invalidates_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KERASSENT_DATA", str(tmp_path))
    for target in ("tea", "pie"):
        write_twitter(tmp_path / "twitter", target)
        assert load_test("twitter")[0] == Example(f"i love {target}", target, "", 7, 10, "positive")


@pytest.mark.parametrize("is_corrupted", [False, True])
def test_download_checksums_are_verified(is_corrupted, tmp_path, monkeypatch):
    write_twitter(served := tmp_path / "served", "tea")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sources = {
        f"twitter/{path.name}": Source(
            f"http://127.0.0.1:{server.server_port}/{path.name}",
            path.stat().st_size,
            hashlib.sha256(path.read_bytes()).hexdigest(),
        )
        for path in served.iterdir()
    }
    monkeypatch.delenv("KERASSENT_DATA", raising=False)
    monkeypatch.setattr(builders, "get_sources", lambda name: sources)
    try:
        if is_corrupted:
            write_twitter(served, "pie")
            with pytest.raises(KerassentError, match=r"(?s)checksum.*KERASSENT_DATA"):
                load_test("twitter")
        else:
            assert [example.label for example in load_test("twitter")] == ["positive", "negative"]
    finally:
        server.shutdown()
        server.server_close()
