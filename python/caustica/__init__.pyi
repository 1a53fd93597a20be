from . import display as display
from . import gallery as gallery
from . import images as images
from . import optics, realtime, sdf, seawater
from . import plot as plot
from ._version import __version__
from .backends.cuda.arrays import DeviceArray
from .backends.cuda.driver import DeviceError
from .geometry.lens import Lens
from .geometry.mesh import Mesh, Prism
from .geometry.ocean import Ocean
from .geometry.shapes import Box, Cylinder, Disk, Rectangle, Shape, Sphere
from .geometry.waves import HeightField, Ripple, Wave
from .imaging.comparison import Comparison, compare
from .imaging.files import read_image, write_image
from .instruments.irradiance import irradiance
from .instruments.photons import Photons, trace_photons
from .instruments.rays import Hits, intersect
from .instruments.sensors import Irradiance, Sensor
from .instruments.tracing import Traces, trace
from .interactive import interact
from .loading import LoadWarning, Model, load
from .rendering.api import render
from .rendering.denoising import denoise
from .rendering.frame import Frame
from .rendering.regions import RegionMean
from .scene.camera import Camera
from .scene.portals import Portal
from .scene.scene import Object, Scene
from .scene.shutter import Shutter
from .scene.water import Foam, Water
from .shading.lights import Beam, Environment, Light, PointLight, SpotLight, Sun
from .shading.materials import Diffuse, Emitter, Fog, Glass, Material, Metal, Mirror, Plastic
from .shading.sky import Sky, daylight
from .shading.textures import Checker, NormalMap, Texture
from .spectra.catalogue import GLASSES, METALS
from .spectra.dispersion import Abbe, Cauchy, Dispersion, Sellmeier, Tabulated
from .spectra.seawater import WATER_TYPES
from .spectra.spectrum import Spectrum
from .sweeps import SweepError, open_sweep, sweep
from .sweeps.sheets import contact_sheet, save_animation

__all__ = [
    "GLASSES",
    "METALS",
    "WATER_TYPES",
    "Abbe",
    "Beam",
    "Box",
    "Camera",
    "Cauchy",
    "Checker",
    "Comparison",
    "Cylinder",
    "DeviceArray",
    "DeviceError",
    "Diffuse",
    "Disk",
    "Dispersion",
    "Emitter",
    "Environment",
    "Foam",
    "Fog",
    "Frame",
    "Glass",
    "HeightField",
    "Hits",
    "Irradiance",
    "Lens",
    "Light",
    "LoadWarning",
    "Material",
    "Mesh",
    "Metal",
    "Mirror",
    "Model",
    "NormalMap",
    "Object",
    "Ocean",
    "Photons",
    "Plastic",
    "PointLight",
    "Portal",
    "Prism",
    "Rectangle",
    "RegionMean",
    "Ripple",
    "Scene",
    "Sellmeier",
    "Sensor",
    "Shape",
    "Shutter",
    "Sky",
    "Spectrum",
    "Sphere",
    "SpotLight",
    "Sun",
    "SweepError",
    "Tabulated",
    "Texture",
    "Traces",
    "Water",
    "Wave",
    "__version__",
    "compare",
    "contact_sheet",
    "daylight",
    "denoise",
    "interact",
    "intersect",
    "irradiance",
    "load",
    "open_sweep",
    "optics",
    "read_image",
    "realtime",
    "render",
    "save_animation",
    "sdf",
    "seawater",
    "sweep",
    "trace",
    "trace_photons",
    "write_image",
]
