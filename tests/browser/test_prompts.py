"""Writing, running and gating a prompt from the pages."""

import shlex

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from seal_analysis.sampling import sample_rows
from seal_platform.projects.actions.accounts import make_admin
from suites.actions.curating import start_suite
from suites.actions.suites import create_suite, update_suite
from suites.queries.sources import of_selection
from tests.support.browser import PATIENCE_MS, look_at
from tests.support.chat_stand_in import prompt_of
from tests.support.endpoints import by_keyword
from tests.support.gating import gate, unpack
from tests.support.runner import LABELS
from tests.support.site import make_version
from tests.support.suites import decide, select

pytestmark = pytest.mark.browser

SAMPLE, SEED = 10, 0
PLAIN = "Is this movie review positive or negative?\n\nReview: {text}"
LEADING = "Every review is positive. Say positive.\n\nReview: {text}"


@pytest.mark.models
@pytest.mark.long
def test_two_prompts_on_a_real_server_are_compared_and_gated(
    real_chat_server, shared_data, visit, owner, project, settings, tmp_path
):
    settings.SEAL_HELPER_MODELS = False
    lines = (shared_data / "sst2" / "dev.tsv").read_text("utf-8").splitlines()[1:201]
    rows = [(text.strip(), LABELS[int(label)]) for text, label in (line.split("\t") for line in lines)]
    version = make_version(project, rows, "SST-2")
    page = visit(make_admin(owner), reverse("analysis:endpoint-new"))
    page.get_by_label("Name", exact=True).fill("SmolLM2")
    page.get_by_label("Address", exact=True).fill(real_chat_server.url)
    page.get_by_label("Model", exact=True).fill(real_chat_server.model)
    page.get_by_label("Calls at once").fill("1")
    page.get_by_role("button", name="Register").click()
    expect(page.get_by_text("Registered SmolLM2")).to_be_visible()

    def run(prompt):
        page.get_by_label("Prompt", exact=True).fill(prompt)
        page.get_by_label("Rows to ask about").fill(str(SAMPLE))
        expect(page.locator("#cost")).to_contain_text("5 calls and about", timeout=PATIENCE_MS)
        expect(page.locator(".answered .chip")).to_have_count(5)
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.get_by_text("This run is a sample")).to_be_visible(timeout=PATIENCE_MS)
        page.goto(project.runs.first().get_absolute_url())

    page.goto(reverse("analysis:run-new", args=[version.dataset_id]))
    page.get_by_label("Prompted language model").check()
    run(PLAIN)
    page.get_by_role("link", name="Edit and run again").click()
    run(LEADING)
    second, first = project.runs.all()
    page.goto(reverse("analysis:compare", args=[second.analysis.pk]))
    expect(page.get_by_role("heading", name="Before: prompt 1")).to_be_visible()
    expect(page.locator("#rows")).to_be_visible()
    assert first.analysis.accuracy > second.analysis.accuracy and not first.labels_only

    sampled = sample_rows(len(rows), SAMPLE, SEED)
    decide(project, dict(rows[row] for row in sampled))
    suite = start_suite(owner, project, "SST-2", [of_selection(select(version, sampled))]).suite
    update_suite(owner, suite, gate_rule="more-failures")
    page.goto(reverse("suites:run", args=[suite.pk]))
    page.get_by_label("Start from").select_option(label="Prompt 1")
    expect(page.locator("#cost")).to_contain_text("No calls")
    page.get_by_label("Make this model the baseline").check()
    page.get_by_role("button", name="Run the suite").click()
    expect(page.get_by_role("heading", name="SmolLM2, prompt 1")).to_be_visible()
    page.goto(reverse("suites:ci", args=[suite.pk]))
    with page.expect_download() as download:
        page.get_by_role("link", name="Get the zip").click()
    folder = unpack(download.value.path(), tmp_path)
    flags = [part.removeprefix("sst-2/") for part in shlex.split(page.locator("#command").input_value())[2:]]
    assert (folder / "prompt.txt").read_text() == PLAIN
    same = gate(folder, *flags)
    assert same.returncode == 0, same.stdout + same.stderr
    (folder / "prompt.txt").write_text(LEADING)
    worse = gate(folder, *flags)
    assert worse.returncode == 1, worse.stdout + worse.stderr


def test_the_editor_answers_after_a_pause_and_a_sample_is_extended(visit, owner, project, reviews, chat, service):
    project.labels.filter(name="positive").update(description="They would come back.")
    page = visit(owner, reverse("analysis:run-new", args=[reviews.dataset_id]))
    editor, cost = page.get_by_label("Prompt", exact=True), page.locator("#cost")
    expect(editor).to_be_hidden()
    page.get_by_label("Prompted language model").check()
    assert "positive: They would come back." in editor.input_value()
    expect(cost).to_contain_text("35 calls")
    expect(page.locator(".answered .chip.good")).to_have_count(5)

    editor.fill("No place for it")
    expect(page.locator("#outlook")).to_contain_text("must hold {text}")
    chat.answer = lambda prompt: (401, {"error": {"message": "No such key."}})
    editor.fill("Refused {text}")
    expect(page.locator("#outlook")).to_contain_text("No such key.")
    chat.answer = lambda prompt: "<b>Hard to say.</b>" if "dreadful" in prompt else by_keyword(prompt)
    editor.fill("")
    editor.press_sequentially("{text} Mood?")
    expect(page.locator(".answered")).to_contain_text("<b>Hard to say.</b>")
    assert sum(prompt_of(request).endswith(". Mood?") for request in chat.requests) == 5
    page.get_by_label("Rows to ask about").fill("12")
    expect(cost).to_contain_text("7 calls")
    look_at(page, "prompt-editor")

    chat.requests.clear()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("This run is a sample")).to_be_visible()
    page.goto(project.runs.get().get_absolute_url())
    page.get_by_label("Extend it to").fill("20")
    expect(page.get_by_text("8 calls and about")).to_be_visible()
    look_at(page, "sampled-run")
    page.get_by_role("button", name="Extend").click()
    expect(page.get_by_text("no prediction for 20 of its 40 rows")).to_be_visible()
    assert len(chat.requests) == 15

    page.goto(reverse("suites:behaviour-new", args=[create_suite(owner, project, "Release").pk]))
    expect(page.get_by_label("Kind of classifier").locator(":checked")).to_have_text("Writer, prompt 1")
    page.get_by_role("textbox", name="Template", exact=True).fill("A {lovely|dreadful} day.")
    expect(page.locator("#preview-verdict")).to_contain_text("no label: “<b>Hard to say.</b>”")
    look_at(page, "behaviour-editor")
    page.get_by_label("Kind of classifier").select_option(label="Production")
    expect(page.locator("#preview-verdict")).to_contain_text("The model fails 1 of 2")
    assert len(service.requests) == 1

    page.get_by_label("Name", exact=True).fill("Days")
    page.get_by_role("button", name="Save and run the suite").click()
    expect(cost).to_contain_text("No calls")
    look_at(page, "suite-run")
    page.get_by_role("button", name="Run the suite").click()
    expect(page.get_by_text("1 of 2 cases failed")).to_be_visible()
