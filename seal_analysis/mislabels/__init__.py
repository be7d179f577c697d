"""Finds the labels that are most likely wrong, and plans their review.

`ranking.rank_mislabels` is the way in. It runs these steps, each in a module of its own:

1. `evidence` collects the scores of several *judges*: the user's classifiers, and three that `judges` fits here.
2. `pooling` fits a weight for each judge, together with a model of how labels go wrong.
3. `weighing` lowers the weight of a classifier that seems to have been trained on these rows.
4. A judge in `pretrained`, which never saw the labels, may have read the rows that `questions` chose. `hearing` decides
   how much say it has, and `correction` applies its word to every row.
5. `ranking` orders the rows, `calibration` gives each a fair chance of being wrong, and `reasons` explains it in words.

During a review, `learning` reorders the remaining rows from the verdicts so far, and `true_score` estimates the
model's accuracy on correct labels.

In array shapes, n counts all rows, m the rows that have a label, u their distinct texts, c the labels, j the judges,
k the candidates of a review, and d the dimensions of an embedding. The *given* label is the one that a row has now,
and the *true* label is the unknown one that it should have.
"""
