"""Ordering rows, and handing summaries the counts at each threshold."""
