import numpy as np
import pytest
import theory
from hypothesis import given
from hypothesis import strategies as st

import caustica as ca

pytestmark = pytest.mark.core


def test_fresnel_broadcasts_and_matches_the_amplitudes():
    cosine, eta = np.linspace(0, 1, 101)[:, None], np.array([1.333, 1.5, 2.4, 1 / 1.5])
    np.testing.assert_allclose(
        ca.optics.fresnel(cosine, eta), theory.fresnel(cosine, eta), atol=2e-6
    )
    assert ca.optics.fresnel(1, 1.5) == pytest.approx(0.04, rel=1e-6)
    assert ca.optics.fresnel(0.3, 1) == 0


def test_a_negative_cosine_is_light_from_behind():
    np.testing.assert_allclose(
        ca.optics.fresnel([-0.9, -0.5], 1.5), [theory.fresnel(0.9, 1 / 1.5), 1], rtol=1e-5
    )


@pytest.mark.parametrize("eta", [0.2 + 3.1j, 1.4 + 1.9j, 1.5 + 0j])
def test_conductors(eta):
    cosine = np.linspace(0.01, 1, 50)
    np.testing.assert_allclose(
        ca.optics.fresnel(cosine, eta), theory.fresnel(cosine, eta), atol=1e-5
    )


@given(st.floats(0, 89), st.floats(0, 360), st.floats(1, 3))
def test_snells_law_both_ways(angle_deg, turn_deg, eta):
    angle, turn = np.radians([angle_deg, turn_deg])
    along = np.array([np.cos(turn), np.sin(turn), 0])
    bent = ca.optics.refract(5 * (np.sin(angle) * along - (0, 0, np.cos(angle))), (0, 0, 2), eta)
    sine = np.sin(angle) / eta
    np.testing.assert_allclose(bent, sine * along - (0, 0, np.sqrt(1 - sine**2)), atol=1e-5)
    np.testing.assert_allclose(
        ca.optics.refract(-bent, (0, 0, 1), eta)[:2], -np.sin(angle) * along[:2], atol=1e-5
    )


def test_total_internal_reflection_is_nan():
    bent = ca.optics.refract([(1, 0, -1), (0.1, 0, -1)], (0, 0, 1), [[1 / 1.5], [1.5]])
    assert np.isnan(bent).all(axis=-1).tolist() == [[True, False], [False, False]]


def test_bad_arguments_are_named():
    for call, name in [
        (lambda: ca.optics.fresnel(1.5, 1.5), "cos_theta"),
        (lambda: ca.optics.fresnel(1, -1), "eta"),
        (lambda: ca.optics.refract((0, 0, 0), (0, 0, 1), 1.5), "direction"),
        (lambda: ca.optics.refract((0, 0, 1), (0, 1), 1.5), "normal"),
    ]:
        with pytest.raises(ValueError, match=name):
            call()
