"""Scenes and what they are made of: objects, water, portals and cameras."""
