"""Image file I/O. Images are linear float32 arrays with row 0 at the top."""

from .imaging.files import (
    read_image,
    read_layers,
    read_metadata,
    read_rgb,
    write_image,
    write_layers,
)

__all__ = ["read_image", "read_layers", "read_metadata", "read_rgb", "write_image", "write_layers"]
