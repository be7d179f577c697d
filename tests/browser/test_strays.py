import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_faults
from tests.support.files import write
from tests.support.site import make_version

pytestmark = pytest.mark.browser

LABELS = ["negative", "positive"]


def test_a_sample_with_stray_answers_is_uploaded_and_they_are_mapped(visit, owner, project, tmp_path):
    version = make_version(project, [(f"review {row}", LABELS[row % 2]) for row in range(20)])
    answers = ['"Say ""<b>meh</b>"", I guess"', "Positive.", "unsure", *LABELS[::-1] * 3, "positive"]
    lines = "".join(f"review {row},{answer}\n" for row, answer in enumerate(answers))
    page = visit(owner, version.url_of("corpus:add-predictions"))
    page.get_by_label("The file covers only a sample of the rows").check()
    page.get_by_label("Choose a file").set_input_files(write(tmp_path, f"text,prediction\n{lines}", "prompt.csv"))
    expect(page.get_by_text("Sample of 10 of 20 rows").first).to_be_visible()

    page.get_by_role("link", name="Map them").click()
    assert not accessibility_faults(page)
    page.get_by_label('What Say "<b>meh</b>", I guess means').select_option("negative")
    page.get_by_role("button", name="Save and analyse again").click()
    expect(page.get_by_text("1 row counts as invalid and wrong")).to_be_visible()
    expect(page.locator(".figure", has_text="90.0%")).to_be_visible()
