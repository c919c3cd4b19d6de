"""The run folder: it belongs to one run, has one writer, and each file appears whole or not at all."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gputune.errors import InputError

FORMAT = 1
IDENTITY, LEDGER, LOCK, SUMMARY = "run.json", "ledger.sqlite", ".lock", "summary.json"
PARTIAL = ".partial"


def default_folder(name: str, identity: Mapping[str, Any]) -> Path:
    """Named after the data, with a tag of the run so that another run on the same data gets its own."""
    tag = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]
    stem = re.sub(r"[^\w-]+", "-", name.partition(".")[0]) or "table"
    return Path("runs", f"{stem}-{tag}")


@contextmanager
def claim(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Hold a folder for a run: a new or empty one, or one that holds the same run."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file, not a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    foreign = [p for p in folder.iterdir() if not p.name.startswith(".") and p.name != "lost+found"]
    if foreign and not (folder / IDENTITY).exists():
        raise InputError(f"{folder} holds files that are no gputune run. Choose another --out.")
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another gputune process is using {folder}. Wait for it, or choose another --out."
        ) from None
    with held:
        if (folder / IDENTITY).exists():
            saved, ours = read_json(folder / IDENTITY), json.loads(json.dumps(identity))
            if changed := [key for key in ours if saved.get(key) != ours[key]]:
                what = " and ".join(changed)
                raise InputError(f"{folder} holds another run: it differs in {what}. Choose another --out.")
        else:
            write_json(folder / IDENTITY, identity)
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which then takes the place of the file."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))
