"""Image-based primitives: sprites, tile maps and impostors."""
