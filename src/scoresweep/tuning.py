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
TASK_ROWS = 16_777_216
# Rows aimed at in each score range.
RANGE_ROWS = 131_072
# Short segments are sorted together, about this many rows to a call.
SORT_BATCH_ROWS = 32_768
# Entries of a class turned into steps at a time.
STEP_ROWS = 32_768
# A tally beats a sort from this many rows, if scores come this often, up to so many of them.
TALLY_ROWS = 32_768
TALLY_REPEATS = 32.0
TALLY_SCORES = 45_000
# From this many rows, it pays to look for order, a rare class or weights by class.
CHOOSING_ROWS = 16_384
# Looking rows up among a rare class beats sorting them up to so many keys, and this share of the
# rows: of all of them, or within a range.
LOOKUP_KEYS = 80_000
LOOKUP_SHARE = 0.04
RANGE_LOOKUP_SHARE = 0.25
# A longer range is halved before it is sorted. An input this short is not worth cutting up.
LONGEST_RANGE_ROWS = 393_216
# NumPy sorts fewer keys than this sooner, and more without a copy.
LEAST_RADIX_ROWS = 2_048
MOST_RADIX_ROWS = 524_288
# The least that streaming holds at a time: the pieces on disk number (rows / this) squared.
LEAST_BATCH_ROWS = 65_536
