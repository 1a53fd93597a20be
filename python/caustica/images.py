"""Reading and writing image files, as linear float32 arrays with row 0 on top."""

from .imaging.files import (
    read_image,
    read_layers,
    read_metadata,
    read_rgb,
    write_image,
    write_layers,
)

__all__ = ["read_image", "read_layers", "read_metadata", "read_rgb", "write_image", "write_layers"]
