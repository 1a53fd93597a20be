"""Writes the fixtures of the installed release, to `<version>.zip` beside this file.

Run it once for each release, with that release's Python: ``python tests/stored/write.py``.
"""

import contextlib
import json
import os
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import stored_examples as examples

import caustica as ca

try:
    from caustica.base.digest import digest
    from caustica.sweeps.provenance import Provenance
except ImportError:  # 0.1.0
    from caustica._digest import digest
    from caustica.sweeps._provenance import Provenance


def write(folder):
    values, results, callables = examples.values(), examples.results(), examples.callables()
    pickles = {"values": values, "results": results, "callables": callables}
    for name, things in pickles.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(things))
    distinct = {function: name for name, function in examples.methods().items()}
    named = callables | {name: function for function, name in distinct.items()}
    digests = {
        "python": sys.version_info[:2],
        "values": {name: digest(value) for name, value in values.items()},
        "callables": {name: Provenance(None)(value)[:8] for name, value in named.items()},
    }
    (folder / "digests.json").write_text(json.dumps(digests))
    results["frame"].save(folder / "frame.exr")

    ca.sweep(examples.finished, {"time": [0, 0.5]}, folder / "finished")
    stored = pickle.loads((folder / "results.pickle").read_bytes())
    os.environ["FIRST_RUN"] = "1"
    with contextlib.suppress(KeyboardInterrupt):
        ca.sweep(*examples.unfinished(stored), folder / "unfinished")


if __name__ == "__main__":
    path = Path(__file__).with_name(f"{ca.__version__}.zip")
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(path, "w") as archive:
        write(Path(name))
        for file in sorted(Path(name).rglob("*")):
            if file.is_file():
                entry = zipfile.ZipInfo(str(file.relative_to(name)))
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, 9)
