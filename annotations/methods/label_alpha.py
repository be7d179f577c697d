"""Alpha for each label on its own. The only module that imports `krippendorff`, which is licensed under the GPL."""

import krippendorff
import numpy as np

from annotations.methods.answers import AnswerTable


def alpha_per_label(table: AnswerTable) -> dict[str, float | None]:
    """Nominal alpha on "was this label ticked?", for a table in which each item has at least two answers.

    None for a label that nobody, or everybody, always ticked.
    """
    votes = table.votes.tocsc()
    alphas: dict[str, float | None] = dict.fromkeys(table.labels)
    for column, label in enumerate(table.labels):
        yes = votes[:, [column]].toarray().ravel().astype(int)
        if 0 < yes.sum() < len(table):
            counts = np.column_stack([table.answers_per_item - yes, yes])
            alphas[label] = float(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))
    return alphas
