"""Renders with an installed wheel, from outside the checkout."""

import sys
from pathlib import Path

import numpy as np

import caustica as ca

package = Path(ca.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve()), f"{package} is not the installed copy"
assert (package / "py.typed").is_file()
assert (package / "_core.pyi").is_file()
assert (package / "backends/cuda/csrc/backends/cuda/camera_paths.cu").is_file()
ca.Glass("N-BK7")  # needs the packaged catalogue

# Clear glass neither adds light nor takes any, so it vanishes in a uniform environment.
scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), ca.Glass()), ca.Environment(1.0))
frame = ca.render(scene, ca.Camera((0, -4, 0), (0, 0, 0), width=32, height=32))
np.testing.assert_allclose(frame.rgb.mean(), 1, atol=0.02)

for name in ("furnace.png", "furnace.exr"):
    frame.save(name)
    assert ca.read_image(name).shape[:2] == (32, 32)
print(f"rendered with {package}: mean {frame.rgb.mean():.4f}")
