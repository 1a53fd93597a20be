"""Renders a caustica scene of meshes with Mitsuba 3."""

import ctypes.util
import os

import numpy as np

import caustica as ca
from caustica.spectra import color

_Y_INTEGRAL = 106.75026  # what Mitsuba's film divides by: 1 / MI_CIE_Y_NORMALIZATION


class Mitsuba:
    """`options` may name another "integrator" or "sampler", and the "nm" to take indices at."""

    def __init__(
        self,
        scene: ca.Scene,
        camera: ca.Camera,
        max_depth: int,
        threads: int,
        variant: str,
        **options: object,
    ) -> None:
        self._options = {"integrator": "path", "sampler": "independent", "nm": 550} | options
        library = next(
            filter(None, (ctypes.util.find_library(f"LLVM-{v}") for v in range(21, 14, -1))), ""
        )
        os.environ.setdefault("DRJIT_LIBLLVM_PATH", library)
        import drjit
        import mitsuba

        mitsuba.set_variant(variant)
        mitsuba.set_log_level(mitsuba.LogLevel.Error)
        drjit.set_thread_count(threads)
        self._mi = mitsuba
        parts = {f"object{i}": self._mesh(item) for i, item in enumerate(scene.objects)}
        parts |= {f"light{i}": self._light(light) for i, light in enumerate(scene.lights)}
        integrator = {"type": self._options["integrator"], "max_depth": max_depth}
        self._scene = mitsuba.load_dict(
            {"type": "scene", "integrator": integrator, "sensor": self._sensor(camera), **parts}
        )

    def render(self, spp: int, seed: int) -> np.ndarray:
        return np.array(self._mi.render(self._scene, spp=spp, seed=seed))

    def _sensor(self, camera: ca.Camera) -> dict[str, object]:
        film = {
            "type": "hdrfilm",
            "width": camera.width,
            "height": camera.height,
            "rfilter": {"type": "box"},
        }
        return {
            "type": "perspective",
            "fov": camera.fov_deg,
            "fov_axis": "y",
            "to_world": self._mi.ScalarTransform4f().look_at(camera.eye, camera.target, camera.up),
            "film": film,
            "sampler": {"type": self._options["sampler"]},
        }

    def _mesh(self, item: ca.Object) -> object:
        mi, shape, material = self._mi, item.shape, item.material
        properties = mi.Properties()
        if isinstance(material, ca.Glass):
            index = float(ca.optics.ior(material.ior, self._options["nm"]))
            bsdf = {"type": "dielectric", "int_ior": index, "ext_ior": 1.0}
        else:
            albedo = _spectrum(getattr(material, "albedo", 0.0))
            bsdf = {"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": albedo}}
        properties["bsdf"] = mi.load_dict(bsdf)
        if isinstance(material, ca.Emitter):
            properties["emitter"] = mi.load_dict({"type": "area", "radiance": _radiance(material)})
        mesh = mi.Mesh("mesh", len(shape.vertices), len(shape.faces), props=properties)
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"] = shape.vertices.astype(np.float32).ravel()
        buffers["faces"] = shape.faces.astype(np.uint32).ravel()
        buffers.update()
        return mesh

    def _light(self, light: ca.Environment | ca.Beam) -> dict[str, object]:
        if isinstance(light, ca.Environment):
            return self._sky(light)
        target = np.add(light.origin, light.direction).tolist()
        place = self._mi.ScalarTransform4f().look_at(light.origin, target, (0, 0, 1))
        irradiance = light.power / (np.pi * light.radius**2)
        return {
            "type": "disk",
            "to_world": place.scale(light.radius),
            "emitter": {"type": "directionalarea", "radiance": irradiance},
        }

    def _sky(self, sky: ca.Environment) -> dict[str, object]:
        if not isinstance(sky.radiance, ca.Texture):
            return {"type": "constant", "radiance": sky.radiance}
        # Mitsuba's map has +y on top and +z at its centre.
        turn = self._mi.ScalarTransform4f([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
        return {
            "type": "envmap",
            "bitmap": self._mi.Bitmap(np.array(sky.radiance.image)),
            "to_world": turn,
        }


class Dispersing:
    """Its glass does not disperse, so this sums one grey render for each of some wavelengths."""

    def __init__(self, *arguments: object, **options: object) -> None:
        nm = np.linspace(410, 690, 16)
        self._bands = [Mitsuba(*arguments, "llvm_ad_mono", nm=n, **options) for n in nm]
        self._colors = color.XYZ_TO_RGB @ (color.observer(nm) * color.d65()(nm))
        self._colors /= self._colors.sum(axis=1, keepdims=True)

    def render(self, spp: int, seed: int) -> np.ndarray:
        """`spp` is for each wavelength."""
        greys = [band.render(spp, 16 * seed + i) for i, band in enumerate(self._bands)]
        return np.concatenate(greys, axis=-1) @ self._colors.T


def _spectrum(value: ca.Spectrum | float, scale: float = 1) -> dict[str, object]:
    if not isinstance(value, ca.Spectrum):
        return {"type": "uniform", "value": value}
    columns = value.wavelength_nm, value.values * scale
    wavelengths, values = (", ".join(map(str, column.tolist())) for column in columns)
    return {"type": "irregular", "wavelengths": wavelengths, "values": values}


def _radiance(emitter: ca.Emitter) -> dict[str, object]:
    if emitter.color is None:
        return {"type": "rgb", "value": emitter.radiance}
    power = np.trapezoid(emitter.color.values, emitter.color.wavelength_nm)
    return _spectrum(
        emitter.color, emitter.radiance / power * _Y_INTEGRAL / color.white_luminance()
    )
