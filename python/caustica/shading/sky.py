"""A clear sky, in closed form, for a given sun.

The air is a flat layer of molecules and haze. Light that it scatters once is exact. The rest is
spread evenly, in the amount that the two-stream solution for such a layer requires.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.values import Floats, instance, number, unit, value_type
from ..spectra import color
from ..spectra.spectrum import Spectrum
from .lights import Environment, Sun
from .textures import Texture

_NM = np.arange(360.0, 781, 10)
_ROWS = 256
_HAZE_ANISOTROPY = 0.7
_SUN_KELVIN = 5900  # its colour above the air
_SUNLIGHT = 740  # W/m² over those wavelengths, above the air: 54% of the solar constant


@value_type
class Sky(Environment):
    """The daylight that goes with `sun`, in brightness, glow and colour. Add the sun as well.

    turbidity: the air's optical depth at 550 nm over that of pure air; 2 is very clear, 6 hazy.
    ground: the albedo of what lies below the horizon.
    """

    sun: Sun
    turbidity: float
    ground: float

    def __init__(self, sun: Sun, turbidity: float = 2, ground: float = 0.1) -> None:
        toward = -unit(instance("sun", sun, Sun).direction)
        if toward[2] < 0:
            raise ValueError("sun must shine downward: its direction is where its light travels")
        turbidity, ground = number("turbidity", turbidity, 1, 20), number("ground", ground, 0, 1)
        arriving = np.trapezoid(_sunlight(toward[2], turbidity), _NM)
        image = _sky_image(toward, turbidity, ground) / arriving
        super().__init__(Texture(image), sun.irradiance)
        self._set(sun=sun, turbidity=turbidity, ground=ground)

    def __repr__(self) -> str:
        return f"Sky(sun={self.sun!r}, turbidity={self.turbidity}, ground={self.ground})"


def daylight(
    elevation_deg: float = 45,
    azimuth_deg: float = 0,
    turbidity: float = 2,
    irradiance: float | None = None,
) -> tuple[Sun, Sky]:
    """A sun, dimmed and reddened by the air, and its sky. A Scene takes the pair.

    `azimuth_deg` is where the sun stands, anticlockwise from +x. `irradiance` is the sun's; by
    default the real one over 360-780 nm, which is some hundreds of W/m².
    """
    up = math.radians(number("elevation_deg", elevation_deg, 0, 90))
    around = math.radians(number("azimuth_deg", azimuth_deg))
    light = _sunlight(math.sin(up), number("turbidity", turbidity, 1, 20))
    travel = -math.cos(up) * math.cos(around), -math.cos(up) * math.sin(around), -math.sin(up)
    real = float(np.trapezoid(light, _NM))
    sun = Sun(travel, real if irradiance is None else irradiance, Spectrum(_NM, light))
    return sun, Sky(sun, turbidity)


def _optical_depths(turbidity: float) -> tuple[Floats, Floats]:
    """Of the molecules (Hansen and Travis 1974), and of the haze, by Ångström's law."""
    x = (1000 / _NM) ** 2
    air = 0.008569 * x**2 * (1 + 0.0113 * x + 0.00013 * x**2)
    return air, (turbidity - 1) * np.interp(550, _NM, air) * (_NM / 550) ** -1.3


def _air_mass(cosine: Floats | float) -> Floats:
    """Kasten and Young's (1989), which allows for the curve of the Earth."""
    mass: Floats = 1 / (cosine + 0.50572 * (96.07995 - np.degrees(np.arccos(cosine))) ** -1.6364)
    return mass


def _under_the_ozone(cosine: float) -> Floats:
    """W/(m² nm) on top of the layer. Ozone lies above it, and takes some of the orange."""
    light = Spectrum.blackbody(_SUN_KELVIN)(_NM)
    ozone = 0.04 * np.exp(-0.5 * ((_NM - 595) / 55) ** 2) / math.hypot(cosine, 0.083)
    left: Floats = light * (_SUNLIGHT / np.trapezoid(light, _NM)) * np.exp(-ozone)
    return left


def _sunlight(cosine: float, turbidity: float) -> Floats:
    """W/(m² nm) at the ground, facing the sun."""
    air, haze = _optical_depths(turbidity)
    return _under_the_ozone(cosine) * np.exp(-(air + haze) * _air_mass(cosine))


def _sky_image(sun: Floats, turbidity: float, ground: float) -> Floats:
    """A lat-long map of linear sRGB radiance."""
    polar, around = (
        (np.arange(_ROWS // 2) + 0.5) * np.pi / _ROWS,
        (_ROWS - 0.5 - np.arange(2 * _ROWS)) * np.pi / _ROWS,
    )
    up, out = np.cos(polar)[:, None], np.sin(polar)[:, None]
    cosine = up * sun[2] + out * (np.cos(around) * sun[0] + np.sin(around) * sun[1])
    g = _HAZE_ANISOTROPY
    phases = np.array(
        [0.75 * (1 + cosine**2), (1 - g * g) / (1 + g * g - 2 * g * cosine) ** 1.5]
    ) / (4 * np.pi)

    air, haze = _optical_depths(turbidity)
    depth, mass, sun_mass = air + haze, _air_mass(up), _air_mass(sun[2])
    gap = np.maximum(np.abs(mass - sun_mass) * depth, 1e-9)
    along_view = mass * np.exp(-np.minimum(mass, sun_mass) * depth) * -np.expm1(-gap) / gap
    once = np.array([air, haze])[:, None] * along_view  # by scatterer, row and wavelength

    # Downward fluxes, for 1 above the air: Eddington's solution, less what is accounted for.
    flux = up * out * (np.pi / _ROWS) ** 2
    height, thinned = 1 / sun_mass, air + (1 - g) * haze
    total = (
        height * (2 / 3 + height + (2 / 3 - height) * np.exp(-thinned / height)) / (4 / 3 + thinned)
    )
    total /= 1 - ground * thinned / (4 / 3 + thinned)
    rest = (
        total
        - height * np.exp(-depth / height)
        - np.einsum("srl,src,rc->l", once, phases, flux + 0 * cosine)
    )
    glow = -np.expm1(-depth * mass)
    again = glow * np.maximum(rest, 0) / (2 * _ROWS * flux * glow).sum(axis=0)

    to_rgb = (
        color.XYZ_TO_RGB
        @ color.observer(_NM)
        * _under_the_ozone(sun[2])
        * (_NM[1] - _NM[0])
        / color.white_luminance()
    )
    sky = np.einsum("src,srk->rck", phases, once @ to_rgb.T) + (again @ to_rgb.T)[:, None]
    below = np.broadcast_to(to_rgb @ total * ground / np.pi, sky.shape)
    image: Floats = np.maximum(np.concatenate([sky, sky[-1:], below[1:]]), 0)  # no dark seam
    return image
