"""Making an analysis's clusters, and what people do to them afterwards."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np
from django.db import transaction

from analysis.actions.groups import change_group, give_name
from analysis.actions.names import start_naming
from analysis.models.analyses import Analysis
from analysis.models.clusters import EDITED, Cluster
from analysis.models.groups import NameSource
from analysis.queries.analyses import MeasureParams
from analysis.queries.frames import load_embeddings, load_outcomes, load_terms
from analysis.queries.names import rows_by_name
from seal_analysis.clustering import (
    ClusterOptions,
    cluster_rows,
    describe_errors,
    high_loss_rows,
    importance,
    worst_first,
)
from seal_analysis.keyword_names import names_from_keywords
from seal_analysis.keywords import Terms, distinctive_words
from seal_analysis.outcomes import Outcomes
from seal_platform.errors import BadInput, Conflict
from seal_platform.jobs.actions import enqueue_once
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

_COMPUTED = ["rank", "rows", "error_type", "errors", "mean_loss", "matching_rows", "matching_errors", "stability"]


def recluster(user: User, analysis: Analysis, options: ClusterOptions, keep_edits: bool = True) -> None:
    """Cluster again from the stored losses and embeddings."""
    require(user, analysis.project, Can.EDIT)
    if analysis.is_computing:
        raise Conflict("The analysis is being computed. Wait for it to finish, then change the clusters.")
    outcomes, terms = load_outcomes(analysis), load_terms(analysis)
    clusters = new_clusters(analysis, outcomes, load_embeddings(analysis), terms, options, keep_edits)
    with transaction.atomic():
        analysis.quantile, analysis.cluster_count = options.quantile, options.count
        analysis.clustering = options.enabled
        analysis.save(update_fields=["quantile", "cluster_count", "clustering"])
        if not keep_edits:
            analysis.clusters.filter(EDITED).delete()
        store_clusters(user, analysis, clusters, outcomes)
        record(analysis.project, user, "clusters.remade", f"clustered {analysis} again", analysis=analysis.pk)


def prepare_to_recluster(analysis: Analysis) -> None:
    """Load into this process what `recluster` needs, which takes seconds the first time."""
    import_module("sklearn.cluster")
    load_embeddings(analysis)
    terms, rows = load_terms(analysis), load_outcomes(analysis).by_loss[:1]
    names_from_keywords(terms, [(rows, distinctive_words(terms, rows))])


def new_clusters(
    analysis: Analysis,
    outcomes: Outcomes,
    embeddings: np.ndarray,
    terms: Terms,
    options: ClusterOptions,
    keep_edits: bool = True,
) -> list[Cluster]:
    """Unsaved clusters of the high-loss rows that are not in a cluster that someone edited."""
    edited = list(analysis.clusters.filter(EDITED).values_list("name", "rows")) if keep_edits else []
    free = np.setdiff1d(high_loss_rows(outcomes, options), [row for _, rows in edited for row in rows])
    groups = [(rows, distinctive_words(terms, rows)) for rows in cluster_rows(free, outcomes, embeddings, options)]
    # A cluster that comes out the same keeps a name that the language model has had its say on.
    made = {frozenset(rows.tolist()) for rows, _ in groups}
    asked = analysis.clusters.exclude(EDITED).exclude(named_by="").values_list("name", "rows")
    kept = [*edited, *((name, rows) for name, rows in asked if frozenset(rows) in made)]
    names = names_from_keywords(terms, groups, {name.lower(): rows for name, rows in kept})
    return [
        Cluster(analysis=analysis, name=name, keywords=keywords, rows=rows.tolist())
        for name, (rows, keywords) in zip(names, groups, strict=True)
    ]


def store_clusters(user: User | None, analysis: Analysis, clusters: Sequence[Cluster], outcomes: Outcomes) -> None:
    """Replace the clusters that nobody edited. One that comes out the same keeps its address and a model's name."""
    _lock(analysis)
    edited = list(analysis.clusters.filter(EDITED))
    same = {frozenset(cluster.rows): cluster for cluster in analysis.clusters.exclude(EDITED)}
    for cluster in clusters:
        if (old := same.get(frozenset(cluster.rows))) and not old.named_by and old.name != cluster.name:
            analysis.clusters.filter(pk=old.pk, named_by="").update(name=cluster.name, keywords=cluster.keywords)
    # An edit made while the new clusters were computed still wins its rows.
    taken = {row for cluster in edited for row in cluster.rows}
    fresh = [same.get(frozenset(cluster.rows), cluster) for cluster in clusters]
    for cluster in fresh:
        cluster.rows = [row for row in cluster.rows if row not in taken]
    wanted = [cluster for cluster in [*edited, *fresh] if outcomes.usable[cluster.rows].any()]
    wanted.sort(key=lambda cluster: importance(worst_first(np.array(cluster.rows), outcomes), outcomes))
    for rank, cluster in enumerate(wanted):
        cluster.rank = rank
        _describe(cluster, outcomes)
    kept = [cluster for cluster in wanted if cluster.pk]
    analysis.clusters.exclude(pk__in=[cluster.pk for cluster in kept]).delete()
    # An upsert, because `bulk_update` builds a CASE for every field and takes seconds for a thousand clusters.
    Cluster.objects.bulk_create(kept, update_conflicts=True, update_fields=_COMPUTED, unique_fields=["pk"])
    Cluster.objects.bulk_create(cluster for cluster in wanted if not cluster.pk)
    _start_follow_ups(user, analysis)


@transaction.atomic
def update_cluster(user: User, cluster: Cluster, name: str | None = None, dismissed: bool | None = None) -> None:
    """Rename it, dismiss it or bring it back."""
    require(user, cluster.project, Can.EDIT)
    [current] = _current(cluster.analysis, [cluster.pk])
    change_group(user, current, name, dismissed)
    cluster.refresh_from_db()


@transaction.atomic
def dismiss_clusters(user: User, analysis: Analysis, ids: Sequence[int], dismissed: bool = True) -> None:
    require(user, analysis.project, Can.EDIT)
    if not ids:
        raise BadInput("Tick at least one cluster.")
    for cluster in _current(analysis, ids):
        update_cluster(user, cluster, dismissed=dismissed)


@transaction.atomic
def merge_clusters(user: User, analysis: Analysis, ids: Sequence[int], name: str = "") -> Cluster:
    """The first by rank takes in the others. With no `name` it keeps one that a person gave, or gets new keywords."""
    require(user, analysis.project, Can.EDIT)
    if len(set(ids)) < 2:
        raise BadInput("Choose at least two clusters to merge.")
    merged, *others = clusters = _current(analysis, ids)
    summary = f"merged the clusters {', '.join(f'“{cluster.name}”' for cluster in clusters)}"
    merged.rows = [row for cluster in clusters for row in cluster.rows]
    merged.merged, merged.dismissed = True, False
    merged.keywords = distinctive_words(load_terms(analysis), np.array(merged.rows))
    by_person = next((cluster for cluster in clusters if cluster.name_source == NameSource.PERSON), None)
    if name.strip():
        give_name(merged, name, user)
    elif by_person:
        merged.name, merged.name_source, merged.named_by = by_person.name, NameSource.PERSON, by_person.named_by
    else:
        taken = rows_by_name(analysis.clusters.exclude(pk__in=ids))
        [merged.name] = names_from_keywords(load_terms(analysis), [(np.array(merged.rows), merged.keywords)], taken)
        merged.name_source, merged.named_by = NameSource.KEYWORDS, ""
    _describe(merged, load_outcomes(analysis))
    merged.save()
    analysis.clusters.filter(pk__in=[cluster.pk for cluster in others]).delete()
    record(analysis.project, user, "clusters.merged", summary, cluster=merged.pk)
    _start_follow_ups(user, analysis)
    return merged


def _lock(analysis: Analysis) -> None:
    """Changes to one analysis's clusters take turns."""
    Analysis.objects.select_for_update().only("pk").get(pk=analysis.pk)


def _current(analysis: Analysis, ids: Sequence[int]) -> list[Cluster]:
    _lock(analysis)
    clusters = list(analysis.clusters.filter(pk__in=ids))
    if len(clusters) != len(set(ids)):
        raise Conflict("A cluster is not in this analysis any more: it was merged or clustered again. Reload the list.")
    return clusters


def _describe(cluster: Cluster, outcomes: Outcomes) -> None:
    rows = worst_first(np.array(cluster.rows), outcomes)
    cluster.rows = rows.tolist()
    cluster.error_type = describe_errors(rows, outcomes)
    cluster.errors = int(outcomes.wrong[rows].sum())
    cluster.mean_loss = float(outcomes.loss[rows].mean())
    cluster.matching_rows = cluster.matching_errors = cluster.stability = None


def _start_follow_ups(user: User | None, analysis: Analysis) -> None:
    analysis.d_max = None
    analysis.save(update_fields=["d_max"])
    enqueue_once(MeasureParams(analysis=analysis.pk), analysis.project, user, "Measuring the clusters")
    if not (analysis.quick or analysis.preliminary):
        start_naming(analysis, user)
