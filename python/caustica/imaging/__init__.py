"""Image files, tone mapping, previews and image comparison."""
