"""The public functions: signatures, docstrings and results."""
