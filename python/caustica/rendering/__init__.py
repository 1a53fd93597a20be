"""`render`, and the frames that it returns."""
