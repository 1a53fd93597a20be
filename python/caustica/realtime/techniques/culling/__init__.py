"""Frustum, occlusion and light culling."""
