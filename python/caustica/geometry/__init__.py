"""Analytic shapes, triangle meshes and their files, mesh orientation, and water waves."""
