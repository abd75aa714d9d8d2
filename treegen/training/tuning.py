"""The tuned constants that choose a method or set a model's size, each with its reason.

benchmarks/ measures their effect: accuracy.py and ranking.py on models, training.py on time.
"""

# --- The size of the table

# Up to this many rows, five folds say too little, so the table is fitted exactly.
SMALL_ROWS = 50
# From this many rows, one held-out fold says as much as five, and only the values near the best
# cut between bins are tried as thresholds. A sample holds out about as many.
LARGE_ROWS = 50_000
# Trying every threshold takes a count for each row and stratum. No more than these are held.
MOST_EXACT_COUNTS = 2_000_000
# Revising a tree costs as much as growing ten more, so it is kept for this many cells or fewer.
MOST_REVISED_CELLS = 1_000_000
# Up to this many rows, choosing splits from them all is as quick as sampling and counting again.
UNSAMPLED_ROWS = 400_000

# --- The size of a sample

# With strata of equal size, for the teacher and for rule lists. The smaller is tried first for a
# tree, and bounds the search for a list of labels.
BALANCED_ROWS, SMALL_BALANCED_ROWS = 100_000, 40_000
# With strata in proportion, for a tree of labels: the first sample, and the largest.
FIRST_ROWS, MOST_ROWS = 200_000, 2_500_000
# Past `FIRST_ROWS`, a sample of a wide table is held to this many cells, which bounds memory.
MOST_SAMPLED_CELLS = 50_000_000
# From this gain, in nats, the price of a leaf is far above what a split gains by chance.
AMPLE_GAIN = 5_000
# A sample must show the rate of each category, which a few of its rows do not.
ROWS_PER_CATEGORY = 300
# Even in a proportional sample, rare strata are made up to this share if they have the rows.
RARE_STRATA_SHARE = 0.2

# --- The size of a model

# With a rarer class than this, the tree of the best accuracy often never predicts it.
RARE_CLASS_SHARE = 0.3
# A difference is clear from this many standard errors.
CLEARLY = 2.0
# A split is significant at a likelihood ratio of twenty (in nats), or more among many features.
SIGNIFICANT_NATS = 3.0
# Twice the leaves must save this share of the loss of a single leaf.
COST_OF_DOUBLING = 0.005
# The same for a list. A rule is read along with all those before it, so it costs a reader more.
COST_OF_DOUBLING_RULES = 0.0225
# In a probability tree, a leaf must gain this share of the teacher's information gain.
COST_OF_LEAF = 0.011
# A mean gains a little from every leaf, so each must also explain this share of the variance.
COST_OF_MEAN_LEAF = 0.0003
# Where a tree explains little, as of a claim rate, prices are shares of so many times what it does
# explain, plus so many nats. With those, twice the leaves cost five nats, which chance seldom pays.
STAKE_PER_GAIN, LEAST_STAKE = 5, 1_000
# A whole table's loss is usually more than this many times what its first split saves.
LOSS_PER_FIRST_GAIN = 3
# A split's steps from its parent's mean are halved where it gains this many times what noise would.
# The best of many splits gains several times that by chance.
SHRINKAGE = 5.0
# Fewer rows than this say too little of their own variance for a pruned tree's leaf of a mean.
FEWEST_MEAN_ROWS = 5
# A tree that will be pruned is grown to about this many leaves at most, or so many for each leaf
# that it may keep. Pruning would remove the rest.
MOST_GROWN, GROWN_PER_KEPT = 8192, 64
# Few will read a model of more leaves than this, so the run names the smallest size whose held-out
# accuracy or AUC is within so much of its own.
MOST_READ_LEAVES, NEARLY_AS_GOOD = 100, 0.01
