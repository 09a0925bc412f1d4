"""Sizes at which the engine changes its way of working. Results never depend on them.

They are read at each call, so that tests can shrink them and reach every path with small inputs.
"""

# Up to here one fused kernel gives the areas: Python overhead would outweigh the work.
FUSED_ROWS = 32_768
# Below this, waking a second thread costs more than it saves.
THREADED_ROWS = 65_536
# Rows converted or reduced at a time, so that temporaries stay in cache.
BLOCK_ROWS = 131_072
# The most rows in one task, which bounds the wait after Ctrl-C.
STRIPE_ROWS = 16_777_216
# Rows aimed at in each score range.
RANGE_ROWS = 65_536
# Segments shorter than this are sorted together, about SORT_BATCH_ROWS rows to a call.
OWN_SORT_ROWS = 1_024
SORT_BATCH_ROWS = 32_768
# Entries of a class turned into steps at a time.
STEP_ROWS = 32_768
# A tally beats a sort from this many rows, if scores come this often, up to so many of them.
TALLY_ROWS = 32_768
TALLY_REPEATS = 32.0
TALLY_SCORES = 200_000
# Looking negatives up beats sorting them from this many rows, up to so many positives.
LOOKUP_ROWS = 65_536
LOOKUP_SHARE = 0.01
LOOKUP_POSITIVES = 100_000
# The same within ranges: from this many rows in all, up to this many positives for each negative.
RANGE_LOOKUP_ROWS = 262_144
RANGE_LOOKUP_SHARE = 0.6
# What a 32-bit count holds.
MOST_UNFLUSHED_ROWS = 2**32
# The least that streaming holds at a time: the pieces on disk number (rows / this) squared.
LEAST_SLAB_ROWS = 65_536
