"""Which database CI gives a test, since it has no time to run every one on both. `scripts/test` alone runs them all.

Tests of locks, plain SQL, bulk writes, indexes, jobs and backups are in neither list, and so run on both.
"""

from pathlib import Path

TESTS = Path(__file__).parents[1]


def _paths(names_by_folder):
    return {TESTS / folder / f"test_{name}.py" for folder, names in names_by_folder.items() for name in names.split()}


# These send both databases the same SQL. The browser's tests and the site's walks take that code through SQLite.
PORTABLE = {TESTS / folder for folder in ("analysis", "client", "overview", "suites")} | _paths(
    {
        "annotations": "differing_verdicts first_pass gold_of_none groups label_candidates left_to_settle queue_pages "
        "queue_results rules_and_people shared_items suggestions team_walk verdicts",
        "corpus": "browsing changes exports finished_labels origins roles sorting_and_predictions",
        "projects": "label_changes",
        "site": "label_sequences",
    }
)
# These are about accounts, permissions, links and wording.
SQLITE_SUFFICES = _paths(
    {
        "corpus": "reading_questions",
        "projects": "api_reference claimed_accounts ending_access invitations project_tokens returning_to_pages "
        "single_sign_on team",
        "site": "annotator_view examples new_kinds places routes same_figures",
    }
)
