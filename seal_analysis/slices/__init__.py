"""Finds *slices*: groups of rows, each with a rule, on which a model makes more errors than their labels predict.

`discovery.discover` is the way in. It runs these steps, each in a module of its own:

1. `weak_labels` tests the labels among themselves. `strata` groups the rows by label, and every later step compares a
   row only with others of its stratum.
2. `candidates` and `topics` list many groups of rows without looking at errors. `families` holds them as matrices.
3. `scan` scores a candidate by a likelihood ratio, and finds by permutation how high the best one scores by chance.
4. `search` picks candidates one by one, each judged on the errors that the earlier picks leave unexplained.
5. `findings` counts and names each pick.

`rules` defines what a rule can be, and `handmade` builds and tests the rules that people ask for.

In array shapes, n counts the rows, c the labels, and d the dimensions of an embedding. A *mask* is a bool array (n,).
"""
