from collections.abc import Sequence
from typing import Any

from django.db.models.functions import Left

from analysis.models.analyses import Analysis
from analysis.models.clusters import EDITED, Cluster
from analysis.queries.frames import load_outcomes
from seal_analysis.clustering import chosen_quantile, lowest_quantile
from seal_platform.web.tags import count

CLUSTERS = Cluster.objects.select_related("analysis__project", "analysis__job", "analysis__run__version__dataset")


def controls(analysis: Analysis) -> dict[str, Any]:
    """Where the clustering controls stand, with the automatic quantile worked out."""
    outcomes = load_outcomes(analysis)
    quantile = chosen_quantile(outcomes, analysis.cluster_options)
    return {
        "quantile": quantile,
        "lowest_quantile": lowest_quantile(outcomes),
        "high_loss_rows": int(outcomes.high_loss(quantile).sum()),
        "rows_with_loss": len(outcomes.by_loss),
        "count": analysis.cluster_count,
        "enabled": analysis.clustering,
        "d_max": analysis.d_max,
        "note": explain_count(analysis),
    }


def explain_count(analysis: Analysis) -> str:
    """Why the number of clusters is not the number that was asked for. Empty if it is, or if none was."""
    asked = analysis.cluster_count
    if not (asked and analysis.clustering):
        return ""
    total, edited = analysis.clusters.count(), analysis.clusters.filter(EDITED).count()
    if total == asked:
        return ""
    made = total - edited
    sentences = [f"You asked for {count(asked, 'cluster')}, and there {'is' if total == 1 else 'are'} {total:,}."]
    if made > asked:
        sentences.append(f"The rows are first split by error type, and each of the {made:,} types needs a cluster.")
    elif made < asked and total < asked:
        sentences.append("There are too few different rows above the loss quantile to make more.")
    if edited:
        sentences.append(f"{count(edited, 'cluster was,clusters were')} renamed, merged or dismissed, and so kept.")
    return " ".join(sentences)


def worst_texts(analysis: Analysis, clusters: Sequence[Cluster]) -> list[str]:
    """The start of each cluster's highest-loss text."""
    rows = analysis.version.rows.filter(position__in=[cluster.rows[0] for cluster in clusters])
    texts = dict(rows.values_list("position", Left("item__text", 200)))
    return [texts[cluster.rows[0]] for cluster in clusters]
