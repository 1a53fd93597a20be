"""Compiles every GPU kernel with all its features, for an H100. That needs no GPU."""

import os
from concurrent.futures import ThreadPoolExecutor

from caustica import gallery
from caustica.backends.cuda import compiler, features
from caustica.compile import compiled

all_features = {name: 1 for name in features.DEFAULTS if name.startswith("WITH_")}
all_features |= {"FIELD_REGISTERS": 32, "BSDF_KINDS": features.ALL_BSDFS}
names = sorted((path.stem for path in compiler.SOURCES.glob("backends/cuda/*.cu")), reverse=True)
assert names, "the kernels' source is not in the package"

jobs = [(name, all_features) for name in names]
jobs += [
    ("gather", {**all_features, **features.inlined_tapes(compiled(gallery.sculpture()[0]).core)})
]

with ThreadPoolExecutor(os.cpu_count()) as pool:
    codes = pool.map(lambda job: compiler.compiled(*job, 90, 12), jobs)
    for (name, _), code in zip(jobs, codes, strict=True):
        print(f"{name}.cu: {len(code):,} bytes")
