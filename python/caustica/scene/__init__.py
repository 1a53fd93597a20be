"""The scene description: objects, water, portals, cameras and their motion."""
