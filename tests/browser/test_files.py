import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_platform.corpus.readers import read_file
from tests.support.browser import accessibility_faults
from tests.support.files import rows_of, stored_rows, write

pytestmark = pytest.mark.browser

SHEET = (
    "Week 12\n\nText;Tone;Team\nLovely staff;warm;red\nCold soup;harsh;blue\n007;harsh;red\nGood; but late;warm;red\n"
)
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([content], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def test_drop_preview_override_import_and_export(visit, owner, project, tmp_path):
    page = visit(owner, reverse("corpus:upload", args=[project.pk]))
    assert accessibility_faults(page) == []
    page.evaluate(DROP, ["empty.csv", ""])
    expect(page.get_by_role("alert")).to_have_text("“empty.csv” is empty.")
    page.evaluate(DROP, ["week.csv", SHEET])

    expect(page.get_by_text("Which column is the label: “Tone”, “Team”?")).to_be_visible()
    expect(page.get_by_role("row", name="It has 4 cells")).to_contain_text("7")
    page.get_by_text("Predictions in a second file").click()
    scores = "text,p_warm,p_harsh\n007,0.5,0.5\nCold soup,0.2,0.8\nLovely staff,0.9,0.1\n"
    page.get_by_label("File of predictions").set_input_files(write(tmp_path, scores, "bert.csv"))
    assert accessibility_faults(page) == []
    tone = page.get_by_role("group", name="“Tone” is the label")
    expect(tone).to_contain_text("harsh")
    tone.get_by_role("link", name="Read it this way").click()
    expect(page.get_by_label("Label", exact=True)).to_have_value("Tone")
    expect(page.get_by_role("button", name="Import 3 rows")).to_be_disabled()
    page.get_by_label("Add the file’s labels").check()
    expect(page.get_by_text("added to its labels: “harsh”, “warm”")).to_be_visible()
    assert page.url.endswith("?label_column=Tone&add_labels=on")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Import 3 rows").click()

    page.wait_for_url("**/analyses/**")
    version = project.datasets.get().current
    assert stored_rows(version)[2] == ("007", ["harsh"], {"Team": "red"})
    assert version.runs.get().model_name == "bert"
    page.goto(reverse("corpus:export", args=[version.dataset_id]))
    page.get_by_label("Excel").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "week.xlsx"
    assert rows_of(read_file(download.value.path()))[2] == ("007", ["harsh"])
