"""Stands in for Galaxy: the files of its API on loopback, with real collections from PyPI's bundle `ansible`."""

import contextlib
import functools
import hashlib
import json
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.installation.environments import UV, execute, succeed
from tests.sandbox.conda import CACHE

BUNDLE = "ansible==14.5.0"


def bundled(name):
    folder = CACHE / BUNDLE.replace("==", "-")
    succeed(execute(UV, "pip", "install", "--no-deps", "--python-version=3.12", "--target", folder, BUNDLE, cwd=CACHE))
    return folder.joinpath("ansible_collections", *name.split("."))


def _pack(source, archive):
    """The bundle leaves out a collection's tests and docs, so the list of files must too."""
    manifest, listed = (json.loads((source / name).read_text()) for name in ("MANIFEST.json", "FILES.json"))
    listed["files"] = [file for file in listed["files"] if (source / file["name"]).exists()]
    files = archive.with_name("FILES.json")
    files.write_text(json.dumps(listed))
    manifest["file_manifest_file"]["chksum_sha256"] = _checksum(files)
    archive.with_name("MANIFEST.json").write_text(json.dumps(manifest))
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as packed:
        for name in ("MANIFEST.json", "FILES.json"):
            packed.add(archive.with_name(name), name)
        for file in listed["files"]:
            packed.add(source / file["name"], file["name"], recursive=False)
    return manifest["collection_info"]


def _checksum(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


@contextlib.contextmanager
def offering(source, folder):
    """Yields the URL of a server that has this one collection."""
    folder.mkdir()
    archive = folder / "collection.tar.gz"
    about = _pack(source, archive)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url, path = f"http://127.0.0.1:{server.server_port}", "api/v3/collections/{namespace}/{name}".format(**about)
        replies = {
            "api": {"available_versions": {"v3": "v3/"}},
            path: {},
            f"{path}/versions": {"data": [{"version": about["version"]}], "links": {}},
            f"{path}/versions/{about['version']}": {
                "namespace": {"name": about["namespace"]},
                "collection": {"name": about["name"]},
                "version": about["version"],
                "href": f"/{path}/versions/{about['version']}/",
                "download_url": f"{url}/{archive.name}",
                "artifact": {"sha256": _checksum(archive)},
                "metadata": {"dependencies": about["dependencies"]},
            },
        }
        for page, reply in replies.items():
            (folder / page).mkdir(parents=True)
            (folder / page / "index.html").write_text(json.dumps(reply))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{url}/api/"
        finally:
            server.shutdown()
