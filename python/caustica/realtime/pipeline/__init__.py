"""The deferred pipeline: rasterisation, G-buffers, lighting, and the hooks for techniques."""
