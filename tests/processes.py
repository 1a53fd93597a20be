"""Runs test code in a fresh interpreter."""

import subprocess
import sys
import textwrap
from pathlib import Path


def run(code, *arguments):
    """Returns the stdout of `code`, whose process must exit with 0 and an empty stderr."""
    prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    prelude += "import caustica as ca, numpy as np\nfrom scenes import CAMERA, SCENE, icosphere\n"
    command = [
        sys.executable,
        "-W",
        "ignore::DeprecationWarning",
        "-c",
        prelude + textwrap.dedent(code),
        *map(str, arguments),
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout
