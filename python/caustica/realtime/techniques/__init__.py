"""The built-in techniques, one package for each family and one module for each class."""
