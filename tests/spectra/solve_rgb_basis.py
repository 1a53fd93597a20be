"""Regenerate data/rgb_basis.csv: python tests/spectra/solve_rgb_basis.py

Finds the three smoothest non-negative spectra that sum to 1 and are the sRGB primaries under D65.
This linear upsampling basis follows Mallett and Yuksel (2019).
"""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from caustica import data
from caustica.spectra import color
from caustica.spectra.spectrum import quadrature

KNOTS = np.arange(360.0, 781, 5)


def solve():
    n = len(KNOTS)
    nm, weights = quadrature(np.arange(360.0, 781))
    hat_functions = np.array([np.interp(nm, KNOTS, row) for row in np.eye(n)])
    illuminant = weights * color.d65()(nm) / color.white_luminance()
    to_rgb = color.XYZ_TO_RGB @ (color.observer(nm) * illuminant) @ hat_functions.T

    # Constrain red and green to their primaries, and the sum to 1. Blue then follows.
    a = np.vstack([np.kron(np.eye(3)[:2], to_rgb), np.tile(np.eye(n), 3)])
    b = np.concatenate([np.eye(3)[:2].ravel(), np.ones(n)])
    slope = np.kron(np.eye(3), np.diff(np.eye(n), axis=0))
    roughness = slope.T @ slope
    result = minimize(
        lambda x: (x @ roughness @ x, 2 * roughness @ x),
        np.full(3 * n, 1 / 3),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * (3 * n),
        constraints={"type": "eq", "fun": lambda x: a @ x - b, "jac": lambda x: a},
        options={"maxiter": 1000, "ftol": 1e-13},
    )
    assert result.success, result.message
    return result.x.reshape(3, n).clip(0, 1)


if __name__ == "__main__":
    table = np.column_stack([KNOTS, solve().T.round(12)])
    path = Path(data.__file__).with_name("rgb_basis.csv")
    np.savetxt(path, table, fmt="%.12g", delimiter=",", header="nm,r,g,b", comments="")
