from collections.abc import Sequence
from typing import Any

from django.db.models.functions import Left

from analysis.models.analyses import Analysis
from analysis.models.clusters import Cluster
from analysis.queries.frames import load_outcomes
from seal_analysis.clustering import chosen_quantile, lowest_quantile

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
    }


def worst_texts(analysis: Analysis, clusters: Sequence[Cluster]) -> list[str]:
    """The start of each cluster's highest-loss text."""
    rows = analysis.version.rows.filter(position__in=[cluster.rows[0] for cluster in clusters])
    texts = dict(rows.values_list("position", Left("item__text", 200)))
    return [texts[cluster.rows[0]] for cluster in clusters]
