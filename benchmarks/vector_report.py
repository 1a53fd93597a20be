"""Checks that gcc vectorises every copy of every loop over lanes, for AVX2 and AVX-512.

Run it with `make vector-report`; it fails if a loop stays scalar in either build.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from csrc.builder import CSRC, embree, flags, toolchain

Location = tuple[str, int]  # a path under csrc and a line number


def lane_loops() -> list[Location]:
    return [
        (path.relative_to(CSRC).as_posix(), number)
        for path in sorted(CSRC.rglob("*.h"))
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if line.lstrip().startswith("EACH_LANE")
    ]


def report(source: Path) -> tuple[Counter[Location], Counter[Location]]:
    """How many copies of each loop were vectorised, and how many were not.

    Without -g, gcc would put a loop at its first inlined statement, rather than at its body.
    """
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder, "notes.txt")
        options = ["-g", "-fno-var-tracking", f"-fopt-info-vec-optimized-missed={notes}"]
        options.append("-fno-tree-loop-distribute-patterns")  # or a loop may become a memset
        command = toolchain.compile_command(source, embree.locate())
        subprocess.run([*command, *options, "-o", f"{folder}/x.o"], check=True)
        text = notes.read_text()
    done, missed, loops = Counter[Location](), Counter[Location](), lane_loops()
    pattern = r"(\S+\.h):(\d+):\d+: (optimized: loop vectorized|missed: couldn't vectorize loop)"
    for path, line, outcome in re.findall(pattern, text):
        name = os.path.relpath(path, CSRC)
        location = (name, int(line)) if (name, int(line)) in loops else (name, int(line) - 1)
        (done if outcome.startswith("optimized") else missed)[location] += 1
    return done, missed


def main() -> int:
    paths = [path for path in flags.sources() if path.name in flags.X86_SOURCES]
    sources = {path.stem.removeprefix("isa_"): path for path in paths}
    reports = {name: report(path) for name, path in sources.items()}
    print(f"{'vectorised copies':48}", *(f"{name:>10}" for name in reports))
    failed = False
    for loop in lane_loops():
        counts = {name: (done[loop], missed[loop]) for name, (done, missed) in reports.items()}
        cells = (f"{f'{a} of {a + b}':>10}" for a, b in counts.values())
        print(f"{f'{loop[0]}:{loop[1]}':48}", *cells)
        failed |= any(b or not a for a, b in counts.values())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
