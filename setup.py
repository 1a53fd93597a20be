"""Builds the C core. Metadata is in pyproject.toml; compiler flags in csrc/builder/flags.py."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))  # pip leaves the checkout off the path
from csrc.builder import BuildError, embree, kernels, toolchain


class BuildCore(build_ext):
    """Compiles with per-file flags, which setuptools cannot, and ships Embree and kernels."""

    def run(self) -> None:
        try:
            self.embree = embree.locate()
            super().run()
        except BuildError as error:
            sys.exit(f"error: {error}")

    def build_extension(self, ext: Extension) -> None:
        target = Path(self.get_ext_fullpath(ext.name))
        toolchain.build(target, self.embree)
        embree.bundle(self.embree, target.parent)
        kernels.bundle(target.parent)

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        embree.bundle(self.embree, Path("python/caustica"))
        kernels.bundle(Path("python/caustica"))


setup(ext_modules=[Extension("caustica._core", sources=[])], cmdclass={"build_ext": BuildCore})
