"""Renders the sample scenes with Mitsuba 3, and stores the region means that the tests expect.

python benchmarks/agreement.py ../shared/samples
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from mitsuba_peer import Mitsuba
from scenes import SAMPLE_SCENES

STORE = Path(__file__).parents[1] / "tests" / "loading" / "mitsuba_means.json"
RUNS, SPP = 128, 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    folder, lines = parser.parse_args().samples, []
    for name, make in SAMPLE_SCENES.items():
        peer = Mitsuba(*make(folder), -1, os.cpu_count(), "llvm_ad_spectral")
        images = np.array([peer.render(SPP, seed) for seed in range(RUNS)], dtype=float)
        means = images.reshape(RUNS, 4, 16, 4, 16, 3).mean(axis=(2, 4))
        error = means.std(axis=0, ddof=1) / means.mean(axis=0) / RUNS**0.5
        print(f"{name}: standard errors up to {np.abs(error).max():.2%}")
        lines.append(f'"{name}": {json.dumps(means.mean(axis=0).round(6).tolist())}')
    STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
