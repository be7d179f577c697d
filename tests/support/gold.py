"""What a lead sees of a queue's gold labels, and does to them."""

import json
import re

from annotations.actions.queues import create_queue
from seal_platform.corpus.actions.selections import Pick, create_selection
from tests.support.markup import words_of
from tests.support.site import api_for, client_for, make_version


def two_reviews(project, size=1, **settings):
    """Two verdict queues of the same suspects, each labelled negative with the suggestion positive."""
    version = make_version(project, [(f"text {number}", "negative") for number in range(size)])
    owner, items = version.created_by, version.rows.order_by("position").values_list("item", flat=True)
    picks = [Pick(item, ["negative"], ["positive"], "It sounds pleased.") for item in items]
    selection = create_selection(owner, project, "Suspects", "test", picks, version=version)
    return [
        create_queue(owner, project, name, selection=selection, kind="verdict", **settings)
        for name in ("First look", "Second look")
    ]


def tasks_of(queue):
    return list(queue.tasks.select_related("item").order_by("item__text"))


def gold_of(queue):
    """Each item's gold labels, or else its status, which is blank while it has no decision."""
    return [task.item.gold_status if task.item.gold is None else task.item.gold for task in tasks_of(queue)]


class Lead:
    def __init__(self, user):
        self.api, self.browser = api_for(user), client_for(user)

    def get(self, route, **query):
        response = self.api.get(f"/api/v1/{route}/", query)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, route, expect=201, **body):
        response = self.api.post(f"/api/v1/{route}/", body, format="json")
        assert response.status_code == expect, response.text
        return response.json()

    def page(self, address):
        return words_of(self.browser.get(address))

    def preview(self, queue, **choice):
        return self.get(f"queues/{queue.pk}/gold", **choice)

    def apply(self, queue, expect=200, **choice):
        return self.post(f"queues/{queue.pk}/gold", expect, **choice)

    def set_by_hand(self, task, *labels, **body):
        return self.post(f"items/{task.item_id}/decisions", labels=labels, **body)

    def adjudicate(self, task, *labels, **body):
        return self.post(f"tasks/{task.pk}/decision", labels=labels, reason="Agreed.", **body)

    def revert(self, task):
        return self.post(f"decisions/{task.item.decisions.first().pk}/revert")

    def progress(self, queue):
        return self.get(f"queues/{queue.pk}/board")["progress"]

    def listed(self, queue, show):
        return sorted(each["text"] for each in self.get(f"queues/{queue.pk}/disputes", show=show)["results"])

    def to_settle(self, queue):
        """The texts to settle, once the board, the page that it links to and the API are seen to agree on them."""
        texts = self.listed(queue, "disputed")
        link, figure = re.search(
            r'id="live-disputes"[^>]* href="([^"]+)"> ?To settle ?<span class="figure">(\d+)',
            self.page(queue.get_absolute_url()),
        ).groups()
        assert sorted(task.item.text for task in self.browser.get(link).context["page"]) == texts
        assert int(figure) == self.progress(queue)["to_settle"] == len(texts)
        return texts

    def outcomes(self, queue):
        """How many items came to each verdict, by the queue's results."""
        outcomes = self.get(f"queues/{queue.pk}/verdicts")["outcomes"]
        return {each["verdict"]: each["items"] for each in outcomes if each["items"]}

    def download(self, queue, /, **query):
        return self.api.get(f"/api/v1/datasets/{queue.version.dataset_id}/export/", {"format": "jsonl", **query})

    def exported(self, queue, /, **query):
        response = self.download(queue, **query)
        assert response.status_code == 200, response.text
        return [json.loads(line) for line in response.getvalue().splitlines()]
