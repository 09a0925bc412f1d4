"""Tables and Polars expressions. This layer translates; the arithmetic lies below it."""
