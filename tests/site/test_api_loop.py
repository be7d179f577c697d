"""The loop through the API, on the routes that programs are promised."""

import io

from seal_overview.sample import REVIEWS
from tests.support.gating import gate, unpack, write_worse_model
from tests.support.site import api_for, run_jobs


def test_from_a_new_project_to_a_gate(owner, outsider, tmp_path):
    lead, colleague = api_for(owner), api_for(outsider)

    def post(route, body=None, status=201, client=lead, **options):
        response = client.post(f"/api/v1/{route}", body, **options)
        assert response.status_code == status, response.content
        return response.json()

    def get(route):
        return lead.get(f"/api/v1/{route}").json()

    project = post("projects/", {"name": "Shop", "mode": "single", "labels": ["negative", "positive"]})["id"]
    post(f"projects/{project}/members/", {"email": outsider.email, "role": "annotator"})
    with REVIEWS.open("rb") as file:
        dataset = post(f"projects/{project}/datasets/", {"file": file}, 202, format="multipart")
    assert get(f"jobs/{dataset['job']}/")["state"] == "queued"
    run_jobs(lanes=["files", "short", "long"])
    assert get(f"jobs/{dataset['job']}/")["state"] == "done"
    labels = {row["text"]: row["labels"] for row in get(f"datasets/{dataset['id']}/rows/?page_size=400")["results"]}
    [analysis] = get(f"projects/{project}/analyses/")["results"]

    chosen = post(f"analyses/{analysis['id']}/selections/", {"rows": list(range(12))})
    body = {"name": "Check", "selection": chosen["id"], "kind": "verdict", "answers_per_item": 2}
    queue = post(f"projects/{project}/queues/", body)["id"]
    for person in (lead, colleague):
        while (offered := person.post(f"/api/v1/queues/{queue}/next/")).status_code == 200:
            task = offered.json()
            for _ in range(2):
                post(f"tasks/{task['task']}/answers/", {"labels": labels[task["text"]]}, client=person)
        assert offered.status_code == 204
    assert len(get(f"queues/{queue}/answers/")["results"]) == 24
    assert get(f"queues/{queue}/agreement/")["alpha"] == 1
    assert get(f"datasets/{dataset['id']}/rows/?status=reviewed")["count"] == 12

    suite_id = post(f"projects/{project}/suites/", {"name": "Checked"})["id"]
    post(f"suites/{suite_id}/tests/", {"queue": queue})
    post(f"suites/{suite_id}/versions/")
    suite = unpack(io.BytesIO(lead.get(f"/api/v1/suites/{suite_id}/versions/latest/export/").getvalue()), tmp_path)
    same = lead.get(f"/api/v1/suites/{suite_id}/versions/latest/export/?format=predictions").getvalue()
    (tmp_path / "same.jsonl").write_bytes(same)
    assert gate(suite, "--predictions", tmp_path / "same.jsonl").returncode == 0
    assert gate(suite, "--predictions", write_worse_model(suite, tmp_path / "worse.jsonl")).returncode == 1
