"""Finds *slices*: groups of rows, each described by a rule, on which a model makes more errors than on the rest.

`discovery.discover` is the way in. It runs these steps, each in a module of its own:

1. `candidates` and `topics` list many groups of rows without looking at errors. `families` holds them as matrices.
2. `scan` scores a candidate by a likelihood ratio, and finds by permutation how high the best one scores by chance.
3. `search` picks candidates one by one, each judged on the errors that the earlier picks leave unexplained.
4. `findings` counts and names each pick.

`rules` defines what a rule can be, and `handmade` builds and tests the rules that people ask for.

In array shapes, n counts the rows, c the labels, and d the dimensions of an embedding. A *mask* is a bool array (n,).
"""
