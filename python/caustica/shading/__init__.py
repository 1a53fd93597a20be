"""Materials, textures, participating media and lights."""
