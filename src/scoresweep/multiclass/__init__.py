"""Metrics of three or more classes: class scores, counts of predictions and the matrix."""
