"""Help around training a model: class imbalance, learning curves and the rows behind errors."""
