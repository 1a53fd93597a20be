"""An analytic clear-sky model.

The atmosphere is a plane-parallel layer of molecules (Rayleigh) and aerosols (Henyey-Greenstein).
Single scattering is integrated in closed form. Multiple scattering is isotropic, and scaled so that
the downward flux equals that of the two-stream (Eddington) solution for the layer.
"""

from __future__ import annotations

import math

import numpy as np

from ..base.values import Floats, instance, number, unit, value_type
from ..spectra import color
from ..spectra.spectrum import Spectrum
from .lights import Environment, Sun
from .textures import Texture

_NM = np.arange(360.0, 781, 10)  # the wavelengths at which the model is evaluated
_ROWS = 256  # of the latitude-longitude map: 0.7° a texel
_MAX_TURBIDITY = 20  # beyond it the sky is no longer clear

_SUN_KELVIN = 5900  # colour temperature above the atmosphere
_SOLAR_IRRADIANCE = 740  # W/m² over _NM above the atmosphere: 54% of the solar constant

_AEROSOL_ANISOTROPY = 0.7  # Henyey-Greenstein g
_ANGSTROM_EXPONENT = 1.3  # aerosol optical depth falls as the wavelength to this power
_TURBIDITY_NM = 550  # the wavelength at which turbidity is defined

# Ozone's Chappuis band as a Gaussian: vertical optical depth at the peak, centre and width.
_OZONE_DEPTH, _OZONE_PEAK_NM, _OZONE_WIDTH_NM = 0.04, 595, 55
_OZONE_HORIZON_COSINE = 0.083  # the Earth's curvature limits the slant path to 1 / this

_MIN_DEPTH_DIFFERENCE = 1e-9  # avoids 0 / 0 where the view and the sun have equal air mass


@value_type
class Sky(Environment):
    """The clear sky that matches a sun in brightness, aureole and colour.

    It does not include the sun: add both to the scene.

    Parameters
    ----------
    sun : Sun
        It must shine downward. Its irradiance is that at the ground.
    turbidity : float, default 2
        The optical depth at 550 nm relative to that of pure air, from 1 to 20. 2 is very clear,
        and 6 hazy.
    ground : float, default 0.1
        The albedo below the horizon.
    """

    sun: Sun
    turbidity: float
    ground: float

    def __init__(self, sun: Sun, turbidity: float = 2, ground: float = 0.1) -> None:
        to_sun = -unit(instance("sun", sun, Sun).direction)
        if to_sun[2] < 0:
            raise ValueError("sun must shine downward: its direction is where its light travels")
        turbidity = number("turbidity", turbidity, 1, _MAX_TURBIDITY)
        ground = number("ground", ground, 0, 1)
        irradiance = np.trapezoid(_sunlight_at_ground(to_sun[2], turbidity), _NM)
        image = _sky_image(to_sun, turbidity, ground) / irradiance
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
    """A sun, attenuated and reddened by the atmosphere, and its sky.

    Parameters
    ----------
    elevation_deg : float, default 45
        The sun's angle above the horizon in degrees, from 0 to 90.
    azimuth_deg : float, default 0
        The sun's bearing in degrees, from +x toward +y.
    turbidity : float, default 2
        As for `Sky`.
    irradiance : float, optional
        The sun's, in W/m². By default the physical value over 360-780 nm, some hundreds of W/m².

    Returns
    -------
    (Sun, Sky)
        `Scene` accepts the pair as one argument.
    """
    elevation = math.radians(number("elevation_deg", elevation_deg, 0, 90))
    azimuth = math.radians(number("azimuth_deg", azimuth_deg))
    vertical, horizontal = math.sin(elevation), math.cos(elevation)
    spectrum = _sunlight_at_ground(vertical, number("turbidity", turbidity, 1, _MAX_TURBIDITY))
    direction = -horizontal * math.cos(azimuth), -horizontal * math.sin(azimuth), -vertical
    if irradiance is None:
        irradiance = float(np.trapezoid(spectrum, _NM))
    sun = Sun(direction, irradiance, Spectrum(_NM, spectrum))
    return sun, Sky(sun, turbidity)


def _optical_depths(turbidity: float) -> tuple[Floats, Floats]:
    """Vertical optical depths: Rayleigh (Hansen and Travis 1974) and aerosol (Ångström's law)."""
    x = (1000 / _NM) ** 2  # 1/µm²
    rayleigh = 0.008569 * x**2 * (1 + 0.0113 * x + 0.00013 * x**2)
    reference = (turbidity - 1) * np.interp(_TURBIDITY_NM, _NM, rayleigh)
    return rayleigh, reference * (_NM / _TURBIDITY_NM) ** -_ANGSTROM_EXPONENT


def _air_mass(cos_zenith: Floats | float) -> Floats:
    """The relative air mass of Kasten and Young (1989), which allows for the Earth's curvature."""
    zenith_deg = np.degrees(np.arccos(cos_zenith))
    mass: Floats = 1 / (cos_zenith + 0.50572 * (96.07995 - zenith_deg) ** -1.6364)
    return mass


def _sunlight_below_ozone(cos_zenith: float) -> Floats:
    """Spectral irradiance in W/(m² nm) at the top of the scattering layer, facing the sun."""
    planck = Spectrum.blackbody(_SUN_KELVIN)(_NM)
    vertical = _OZONE_DEPTH * np.exp(-0.5 * ((_NM - _OZONE_PEAK_NM) / _OZONE_WIDTH_NM) ** 2)
    depth = vertical / math.hypot(cos_zenith, _OZONE_HORIZON_COSINE)
    irradiance: Floats = planck * (_SOLAR_IRRADIANCE / np.trapezoid(planck, _NM)) * np.exp(-depth)
    return irradiance


def _sunlight_at_ground(cos_zenith: float, turbidity: float) -> Floats:
    """Spectral irradiance in W/(m² nm) at the ground, facing the sun."""
    rayleigh, aerosol = _optical_depths(turbidity)
    return _sunlight_below_ozone(cos_zenith) * np.exp(-(rayleigh + aerosol) * _air_mass(cos_zenith))


def _sky_image(to_sun: Floats, turbidity: float, ground: float) -> Floats:
    """A latitude-longitude map of linear sRGB radiance, in W/(m² sr).

    Einsum indices: s scatterer, r row, c column, l wavelength, k colour channel.
    """
    theta = (np.arange(_ROWS // 2) + 0.5) * np.pi / _ROWS
    phi = (_ROWS - 0.5 - np.arange(2 * _ROWS)) * np.pi / _ROWS
    cos_theta, sin_theta = np.cos(theta)[:, None], np.sin(theta)[:, None]
    cos_gamma = cos_theta * to_sun[2] + sin_theta * (  # of the scattering angle
        np.cos(phi) * to_sun[0] + np.sin(phi) * to_sun[1]
    )
    g = _AEROSOL_ANISOTROPY
    phases = np.array(
        [0.75 * (1 + cos_gamma**2), (1 - g * g) / (1 + g * g - 2 * g * cos_gamma) ** 1.5]
    ) / (4 * np.pi)

    # Single scattering, without the phase function: (s, r, l).
    rayleigh, aerosol = _optical_depths(turbidity)
    depth, mass, sun_mass = rayleigh + aerosol, _air_mass(cos_theta), _air_mass(to_sun[2])
    gap = np.maximum(np.abs(mass - sun_mass) * depth, _MIN_DEPTH_DIFFERENCE)
    along_view = mass * np.exp(-np.minimum(mass, sun_mass) * depth) * -np.expm1(-gap) / gap
    single = np.array([rayleigh, aerosol])[:, None] * along_view

    # Eddington's downward flux for unit sunlight, with reflection from the ground.
    mu, reduced_depth = 1 / sun_mass, rayleigh + (1 - g) * aerosol
    flux = mu * (2 / 3 + mu + (2 / 3 - mu) * np.exp(-reduced_depth / mu)) / (4 / 3 + reduced_depth)
    flux /= 1 - ground * reduced_depth / (4 / 3 + reduced_depth)

    # Multiple scattering carries what direct light and single scattering leave of that flux.
    projected_solid_angle = cos_theta * sin_theta * (np.pi / _ROWS) ** 2
    residual = (
        flux
        - mu * np.exp(-depth / mu)
        - np.einsum("srl,src,rc->l", single, phases, projected_solid_angle + 0 * cos_gamma)
    )
    opacity = -np.expm1(-depth * mass)
    opacity_flux = (2 * _ROWS * projected_solid_angle * opacity).sum(axis=0)
    multiple = opacity * np.maximum(residual, 0) / opacity_flux

    to_rgb = (
        color.XYZ_TO_RGB
        @ color.observer(_NM)
        * _sunlight_below_ozone(to_sun[2])
        * (_NM[1] - _NM[0])
        / color.white_luminance()
    )
    sky = np.einsum("src,srk->rck", phases, single @ to_rgb.T) + (multiple @ to_rgb.T)[:, None]
    below = np.broadcast_to(to_rgb @ flux * ground / np.pi, sky.shape)
    # The last row of sky is repeated, so that filtering leaves no dark seam at the horizon.
    image: Floats = np.maximum(np.concatenate([sky, sky[-1:], below[1:]]), 0)
    return image
