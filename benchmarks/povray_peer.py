"""POV-Ray's isosurface: one ray a pixel, and a shadow ray to one point light."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import caustica as ca

_SCENE = """
#version 3.7;
global_settings {{ assumed_gamma 1 }}
camera {{ right -x sky z up y location {eye} angle {fov} look_at 0 }}
light_source {{ {light} rgb 1 }}
#declare blend = function(a, b, k) {{ min(a, b) - pow(max(k - abs(a - b), 0), 2) / (4 * k) }}
#declare corner = function(a, b, c) {{
    sqrt(pow(max(a, 0), 2) + pow(max(b, 0), 2) + pow(max(c, 0), 2)) + min(max(a, b, c), 0)
}}
isosurface {{
    function {{ {function} }}
    contained_by {{ {container} }}
    max_gradient {gradient}
    pigment {{ rgb 1 }} finish {{ ambient 0 diffuse 1 }}
}}
"""


def _vector(v: np.ndarray) -> str:
    return "<{}, {}, {}>".format(*v)


def render(
    function: str, container: str, gradient: float, camera: ca.Camera, light: np.ndarray
) -> tuple[float, np.ndarray]:
    """Its trace time in seconds on one thread, and each pixel's cosine to the light.

    The camera must be square, and look at the origin.
    """
    text = _SCENE.format(
        eye=_vector(camera.eye),
        fov=camera.fov_deg,
        light=_vector(light),
        function=function,
        container=container,
        gradient=gradient,
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scene.pov").write_text(text)
        options = f"+W{camera.width} +H{camera.height} +WT1 -A -D +FN16 +Oscene.png".split()
        log = subprocess.run(
            ["povray", "scene.pov", *options],
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        image = ca.read_image(Path(folder, "scene.png"))
    found = re.search(r"Trace Time:.*\n.*with ([\d.]+) CPU-seconds", log)
    assert found, log
    return float(found[1]), image[..., 1]
