"""The real-time lab: a deferred rasteriser for the same scenes, compared with the path tracer.

`scene` converts a `Scene` to draw calls, `pipeline` rasterises and shades them, `baking`
precomputes diffuse light, and `techniques` plug into the pipeline's hooks. `rendering` and
`studies` hold the public calls. Each layer imports only from those before it.
"""

import lazy_loader

# The public names are in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
