from . import catalogue as catalogue
from . import color as color
from . import display as display
from . import gallery as gallery
from . import images as images
from . import optics, realtime, sdf, seawater
from . import plot as plot
from ._cuda.arrays import DeviceArray
from ._cuda.driver import DeviceError
from ._version import __version__
from .camera import Camera
from .catalogue import GLASSES, METALS
from .comparison import Comparison, compare
from .denoising import denoise
from .dispersion import Abbe, Cauchy, Dispersion, Sellmeier, Tabulated
from .frame import Frame
from .images import read_image, write_image
from .interactive import interact
from .lens import Lens
from .lights import Beam, Environment, Light, PointLight, SpotLight, Sun
from .loading import LoadWarning, Model, load
from .materials import Diffuse, Emitter, Fog, Glass, Material, Metal, Mirror, Plastic
from .mesh import Mesh, Prism
from .ocean import Ocean
from .photons import Photons, trace_photons
from .portals import Portal
from .rays import Hits, intersect
from .rendering import render
from .scene import Object, Scene
from .seawater import WATER_TYPES
from .sensors import Irradiance, Sensor, irradiance
from .shapes import Box, Cylinder, Disk, Rectangle, Shape, Sphere
from .sheets import contact_sheet, save_animation
from .shutter import Shutter
from .sky import Sky, daylight
from .spectrum import Spectrum
from .sweeps import SweepError, open_sweep, sweep
from .textures import Checker, NormalMap, Texture
from .tracing import Traces, trace
from .water import Foam, Water
from .waves import HeightField, Ripple, Wave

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
