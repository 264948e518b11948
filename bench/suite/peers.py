"""Installs the peers, each into a folder of its own, and runs their jobs."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from threading import RLock

from programs import ROOT, Failure, Run, run

SUITE = Path(__file__).resolve().parent
LINES = [line.split() for line in (ROOT / "bench/requirements.txt").read_text().splitlines()]
REQUIREMENTS = {words[0].replace("==", " "): words for words in LINES if words[0] != "#"}


class Unavailable(Exception):
    """A package cannot be had or run here, which is no fault of tapewarp's."""


def pinned(package: str) -> list[str]:
    """Such as "polars 2.2.0"."""
    return [name for name in REQUIREMENTS if name.split()[0] == package]


class Peers:
    def __init__(self, folder: Path, wheels: Path | None) -> None:
        self.folder = folder
        self.source = ["--no-index", "--find-links", str(wheels)] if wheels else ["--retries", "0"]
        self.lock = RLock()

    def fetch(self, name: str, *requirements: str) -> Path:
        home = self.folder / f"{name.replace(' ', '-')}-{sys.implementation.cache_tag}"
        with self.lock:
            if not (home / "installed").exists():
                pip = [sys.executable, "-m", "pip", "install", "--only-binary", ":all:", "--upgrade"]
                try:
                    run(*pip, *self.source, "--target", home, *requirements)
                except Failure as failure:
                    raise Unavailable(f"pip could not install {name}") from failure
                (home / "installed").touch()
        return home

    def install(self, peer: str) -> Path:
        return self.fetch(peer, "--no-deps", *REQUIREMENTS[peer])

    def python(self, homes: list[Path], helper: str, script: str, *words: object) -> Run:
        """`helper` is a package whose version does not matter, so this Python's own will do."""
        paths = homes if find_spec(helper) else [*homes, self.fetch(helper, helper)]
        environment = {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        try:
            return run(sys.executable, SUITE / script, *words, environment=environment)
        except Failure as failure:
            raise Unavailable(str(failure)) from failure

    def job(self, peer: str, *words: object) -> Run:
        return self.python([self.install(peer)], "numpy", "peer_jobs.py", peer.split()[0], *words)

    def group(self, source: Path, grouped: Path) -> None:
        with self.lock:
            if not grouped.exists():
                self.python([], "numpy", "peer_jobs.py", "group", source, grouped)
