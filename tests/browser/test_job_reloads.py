"""A job's end reloads the page, but not at the cost of what a person is doing there."""

import pytest
from playwright.sync_api import expect

from seal_platform.jobs.models import Job, Lane, State
from tests.support.site import make_version

pytestmark = pytest.mark.browser

# Polls come sooner, and the time that a page reads passes only when the test says so.
TAKE_THE_CLOCK = """
const later = setTimeout;
window.setTimeout = (act, ms) => later(act, ms / 10);
window.now = 0;
performance.now = () => now;
"""


def test_a_jobs_end_waits_for_a_dialog_a_link_and_a_download(visit, owner, project):
    dataset = make_version(project, [("Fine", "positive")]).dataset
    job = Job.objects.create(project=project, lane=Lane.FILES, title="Slow work", state=State.DONE)
    page = visit(owner, "/account/")
    page.add_init_script(TAKE_THE_CLOCK)
    progress, held = page.get_by_role("progressbar", name=job.title), []
    page.route("**/team/", lambda route: held.append(route))

    def start_job():
        Job.objects.filter(pk=job.pk).update(state=State.RUNNING)
        page.goto(dataset.get_absolute_url())
        expect(progress).to_be_visible()

    def end_job():
        """The second poll shows that the page has dealt with the answer to the first."""
        Job.objects.filter(pk=job.pk).update(state=State.DONE)
        for _ in range(2):
            page.wait_for_event("response", lambda response: "hx-refresh" in response.headers)

    def end_job_while_leaving():
        start_job()
        with page.expect_request("**/team/"):
            page.get_by_role("link", name="Team").click(no_wait_after=True)
        end_job()
        return held.pop()

    start_job()
    page.get_by_label("More about this dataset").click()
    page.get_by_role("button", name="Change its role").click()
    end_job()
    expect(page.get_by_role("dialog")).to_be_visible()
    with page.expect_event("load"):
        page.keyboard.press("Escape")
    expect(progress).to_have_count(0)

    end_job_while_leaving().continue_()
    page.wait_for_url("**/team/")

    with page.expect_download():
        end_job_while_leaving().fulfill(body="text", headers={"Content-Disposition": "attachment"})
    with page.expect_event("load"):
        page.evaluate("now += 10000")
    expect(progress).to_have_count(0)

    # Playwright turns off the cache that Back takes a page from, so these are the events that such a page gets.
    start_job()
    page.evaluate("dispatchEvent(new Event('beforeunload'))")
    end_job()
    with page.expect_event("load"):
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(progress).to_have_count(0)
