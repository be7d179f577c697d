"""Why the number of clusters can differ from the number that was asked for."""

from analysis.actions.clusters import update_cluster
from analysis.management.report import report
from analysis.queries.analyses import ANALYSES
from tests.support.clusters import topic_analysis
from tests.support.site import api_for, client_for


def test_a_different_number_of_clusters_comes_with_its_reason(owner, project):
    analysis, api = topic_analysis(project), api_for(owner)

    def ask(**controls):
        answer = api.put(f"/api/v1/analyses/{analysis.pk}/clustering/", controls, format="json").json()
        return analysis.clusters.count(), answer["note"]

    assert ask(count=6) == (6, "")
    assert ask()[1] == ask(count=9, enabled=False)[1] == ""
    made, note = ask(count=2, quantile=0.5)
    assert made == 4 and "You asked for 2 clusters, and there are 4" in note and "error type" in note
    assert note in client_for(owner).get(f"/analyses/{analysis.pk}/clusters/").text
    assert note in report(ANALYSES.get(pk=analysis.pk), 0)["warnings"]
    made, note = ask(count=400)
    assert made < 400 and "too few different rows" in note
    ask(count=6)
    update_cluster(owner, analysis.clusters.first(), name="Mine")
    made, note = ask(count=6)
    assert made == 7 and "renamed, merged or dismissed" in note and "error type" not in note
