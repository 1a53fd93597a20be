"""The files that a store's folder has besides its Zarr arrays: manifest, lock and identity.

The manifest is JSON, with these keys:

format
    The format's version.
axes
    For each parameter dimension, the `keys` that identify its values and their `labels`.
chunks
    The chunk shape of scalar variables.
variables
    For each variable, its dimensions, shape and dtype at one point.
labels
    The coordinates of the variables' own dimensions.
sources
    For each dependency of the function, the digests under which the results are valid.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import zarr
from .schema import FORMAT

MANIFEST = ".caustica-sweep.json"
IDENTITY = ".caustica-id"  # a random token, replaced when the results are discarded
_LOCK = ".caustica-lock"


def read_manifest(root: Path) -> dict[str, Any]:
    """Raises FileNotFoundError if `root` is not a store, and ValueError if it is unreadable."""
    try:
        manifest: dict[str, Any] = json.loads((root / MANIFEST).read_bytes())
        version = int(manifest["format"])
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"there is no sweep at '{root}'") from None
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"'{root / MANIFEST}' is damaged: {error}") from None
    if version > FORMAT:
        raise ValueError(f"'{root}' has format {version}, and needs a later caustica")
    return manifest


@contextmanager
def locked_folder(root: Path) -> Iterator[None]:
    """Locks a folder that is new, empty or a store. The lock is released if the process dies."""
    is_empty = root.is_dir() and set(os.listdir(root)) <= {_LOCK, zarr.TEMPORARY}
    if root.exists() and not is_empty:
        if not (root / MANIFEST).exists():
            raise FileExistsError(f"'{root}' exists and is not a sweep, so it is left alone")
        read_manifest(root)
    root.mkdir(parents=True, exist_ok=True)
    with (root / _LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BlockingIOError(f"another sweep is writing to '{root}'") from None
        except OSError:  # some cluster file systems have no locks
            pass
        try:
            yield
        finally:
            with suppress(OSError):  # explicitly, since a forked child shares the descriptor
                fcntl.flock(lock, fcntl.LOCK_UN)
