"""A small dataset with a finished run, and its rows as the API lists them."""

from seal_platform.corpus.actions.imports import import_path
from tests.support.files import write
from tests.support.site import api_for, run_jobs

# The model is wrong on rows 1, 4 and 6. Row 3 has no prediction, and row 5 no label.
SCORED = """text,label,p_positive,p_negative
Lovely,positive,0.9,0.1
cold soup,negative,0.8,0.2
Rude,negative,0.4,0.6
Bland,negative,,
Fine,positive,0.3,0.7
Zesty,,0.65,0.35
Warm soup,positive,0.05,0.95
"""


def scored_version(user, project, folder, content=SCORED):
    version = import_path(user, write(folder, content), project=project)
    run_jobs()
    return version


def listed(user, version, **query):
    answer = api_for(user).get(f"/api/v1/datasets/{version.dataset_id}/rows/", {"version": version.number, **query})
    assert answer.status_code == 200, answer.text
    return answer.json()["results"]


def numbers(user, version, **query):
    return [row["row"] for row in listed(user, version, **query)]
