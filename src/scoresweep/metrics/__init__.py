"""The mergeable summaries that metrics, curves and tables are functions of."""
