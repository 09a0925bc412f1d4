"""Sizes at which the engine changes its way of working. Results never depend on them.

They are read at each call, so that tests can shrink them and reach every path with small inputs.
"""

# Up to here, or with weights up to an eighth of it, one fused kernel gives the areas.
FUSED_ROWS = 262_144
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
# Rows that share one score are counted apart, if they are this share of all.
PEELED_SHARE = 0.8
# From this many rows, it pays to look for order, a rare class or weights by class.
CHOOSING_ROWS = 16_384
# The most keys that a piece sorts, to look the other class up among them. With no more than this
# share of all the rows too, they are looked up where they lie.
LOOKUP_KEYS = 80_000
LOOKUP_SHARE = 0.04
# Groups are dealt and looked up if they have this many rows on average.
LOOKUP_GROUP_ROWS = 512
# Comparing each positive with its whole list beats a sort up to this many passes over 32-bit
# scores, in lists that stay in cache.
SELECTING_PASSES = 96
SELECTED_LIST_ROWS = 32_768
# A longer range is halved before it is sorted. An input this short is not worth cutting up.
LONGEST_RANGE_ROWS = 393_216
# NumPy sorts fewer keys than this sooner, and more without a copy.
LEAST_RADIX_ROWS = 2_048
MOST_RADIX_ROWS = 524_288
# The least that streaming holds at a time: the pieces on disk number (rows / this) squared.
LEAST_BATCH_ROWS = 65_536
