"""Turning what users pass into checked rows. All coercion and checking happens here, once."""
