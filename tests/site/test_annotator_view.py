"""Whatever route an annotator tries, they see their own items and answers and nothing else."""

from django.db import transaction

from annotations.actions.answers import submit_answer
from annotations.actions.leases import claim
from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.gold import decide
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Label
from tests.support.routes import all_routes
from tests.support.site import api_for, client_for, make_version


def test_no_route_shows_hidden_labels_check_items_or_others_answers(owner, member):
    project = create_project(owner, "Reviews", "single", ["negative", "positive"])
    add_labels(owner, project, ["SECRET-source", "SECRET-gold", "SECRET-answer"])
    version = make_version(project, [(f"Review {number}", "SECRET-source") for number in range(30)])
    for row in version.rows.all()[:3]:
        decide(owner, row.item, "labelled", ["SECRET-gold"], "SECRET reason")
    queues = [
        create_queue(owner, project, "Labels", version=version, answers_per_item=2, checks=3),
        create_queue(owner, project, "Blind", version=version, answers_per_item=2, kind="verdict", blind_share=1),
    ]
    annotator, colleague = member(project), member(project)
    for queue in queues:
        for task in claim(colleague, queue, 5):
            submit_answer(colleague, task, ["SECRET-answer"], comment="SECRET remark")
        first, *_ = claim(annotator, queue, 5)
        submit_answer(annotator, first, ["positive"])
    assert queues[0].tasks.filter(state="check").exists()
    # With the marked labels gone from the list of choices, they can only appear by leaking.
    Label.objects.filter(name__startswith="SECRET").delete()

    clients, seen = (client_for(annotator), api_for(annotator)), []
    for route in all_routes():
        if route.subjects is None:
            continue
        for method, rule in route.rules.items():
            for subject in route.subjects.order_by("pk")[: 40 if "annotator" in rule.value else 1]:
                with transaction.atomic():
                    response = clients[route.is_api].generic(method, route.path(subject.pk))
                    text = response.getvalue().decode()
                    transaction.set_rollback(True)
                assert "SECRET" not in text and '"check"' not in text.replace('class="check"', ""), route.pattern
                assert colleague.email not in text, route.pattern
                seen.append(text)
    assert any("Review 1" in text for text in seen)
