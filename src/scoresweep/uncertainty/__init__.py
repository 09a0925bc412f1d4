"""Inference that needs more than a summary: paired and clustered rows, and resampling."""
