"""Shadow maps, shadow volumes, and ray-marched shadows."""
