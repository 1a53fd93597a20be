"""Compiles every GPU kernel with all its features, for an H100. That needs no GPU."""

import os
from concurrent.futures import ThreadPoolExecutor

from caustica._cuda import compiler

compiler.OPTIONS.append("--Werror=all-warnings")
everything = dict.fromkeys(compiler.NO_FEATURES, 1) | {"FIELD_REGISTERS": 32}
names = sorted((path.stem for path in compiler.SOURCES.glob("cuda/*.cu")), reverse=True)
assert names, "the kernels' source is not in the package"

with ThreadPoolExecutor(os.cpu_count()) as pool:
    codes = pool.map(lambda name: compiler.compiled(name, everything, 90, 12), names)
    for name, code in zip(names, codes, strict=True):
        print(f"{name}.cu: {len(code):,} bytes")
