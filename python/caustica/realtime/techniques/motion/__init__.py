"""The velocity buffer, reprojection and motion blur."""
