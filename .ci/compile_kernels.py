"""Compiles every GPU kernel with all its features, for an H100. That needs no GPU."""

import os
from concurrent.futures import ThreadPoolExecutor

from caustica import gallery
from caustica.backends.cuda import compiler
from caustica.backends.cuda.job import whole_tapes
from caustica.compile import compiled

everything = {name: 1 for name in compiler.DEFAULTS if name.startswith("WITH_")}
everything["FIELD_REGISTERS"] = 32
names = sorted((path.stem for path in compiler.SOURCES.glob("backends/cuda/*.cu")), reverse=True)
assert names, "the kernels' source is not in the package"

jobs = [(name, everything) for name in names]
jobs += [("gather", everything | whole_tapes(compiled(gallery.sculpture()[0]).core))]

with ThreadPoolExecutor(os.cpu_count()) as pool:
    codes = pool.map(lambda job: compiler.compiled(*job, 90, 12), jobs)
    for (name, _), code in zip(jobs, codes, strict=True):
        print(f"{name}.cu: {len(code):,} bytes")
