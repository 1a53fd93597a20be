"""Spatial, morphological and temporal anti-aliasing."""
