"""How busy the first screen of each tab is, at 1440 by 900 pixels, in an older release and today.

The older release makes its sample project, and today's code opens the same site, so both show the same data.
Today's own sample, which has more in it, is measured too. The Data tab is the rows of the sample's test set.
Each cell gives the controls (links, buttons and fields), the plain texts that can be clicked (such as a row's text,
its label or a column's heading, with no border or underline), and the words.
"""

import argparse
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.live_site import Api, LiveSite
from tests.support.processes import CHECKOUT, launch_chromium

TABS = ("Data", "Errors", "Review", "Suites", "Team")
ACTIVE = ("queued", "running")
UNLABELLED = CHECKOUT / "seal_overview" / "sample" / "traffic.csv"
# A thing counts if its middle is on the screen, and it is neither covered, clipped, folded away nor transparent.
COUNT = r"""() => {
  const shows = (box, element) => {
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return box.width > 1 && element.checkVisibility({ opacityProperty: true }) && element.contains(top);
  };
  const clickable = [...document.querySelectorAll("a[href], button, input, select, textarea, summary")]
    .filter((element) => [...element.getClientRects()].some((box) => shows(box, element)));
  const plain = clickable.filter((element) => {
    const { borderBottomWidth, textDecorationLine } = getComputedStyle(element);
    return element.matches("a, button") && borderBottomWidth === "0px" && textDecorationLine === "none";
  });
  const [texts, word] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), new Range()];
  const inFields = clickable.map((field) => field.selectedOptions?.[0]?.text ?? field.placeholder ?? "");
  let words = inFields.join(" ").match(/\S+/g)?.length ?? 0;
  while (texts.nextNode()) {
    const text = texts.currentNode;
    // A time is one word, so that the count does not depend on the clock.
    for (const match of text.data.matchAll(/just now|\d+\s\w+ ago|\S*[\p{L}\p{N}]\S*/gu)) {
      word.setStart(text, match.index);
      word.setEnd(text, match.index + match[0].length);
      words += shows(word.getBoundingClientRect(), text.parentElement);
    }
  }
  return [clickable.length - plain.length, plain.length, words];
}"""


def start_demo(site: LiveSite) -> None:
    site.serve("demo")
    api = Api(site.address, site.run("token", "admin@localhost"))
    if len(api.all("projects/")) == 1:
        api.upload(api.new_project(), UNLABELLED)
    while active := [job for pk in (1, 2) for job in api.all(f"projects/{pk}/jobs/") if job["state"] in ACTIVE]:
        api.wait(active[0]["id"], seconds=1800)


def measure(site: LiveSite, page: Page, pictures: Path | None) -> dict[str, str]:
    page.goto(site.run("link"))
    home = f"{site.address}/projects/1/"
    page.goto(home)
    tabs = page.get_by_role("navigation", name="Project")
    addresses = {tab: tabs.get_by_role("link", name=tab).evaluate("link => link.href") for tab in TABS}
    counts = {}
    for name, address in {"Home": home, **addresses, "Unlabelled rows": f"{site.address}/projects/2/data/"}.items():
        page.goto(address, wait_until="networkidle")
        counts[name] = "{} / {} / {}".format(*page.evaluate(COUNT))
        if pictures:
            page.screenshot(path=pictures / f"{name}.png")
    return counts


def main(older: Path, pictures: Path | None) -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as homes, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for title, checkout, home in (
            ("Older release", older.resolve(), "older"),
            ("Today, on the same data", CHECKOUT, "older"),
            ("Today's sample", CHECKOUT, "today"),
        ):
            with LiveSite(Path(homes, home), PYTHONPATH=str(checkout)) as site:
                start_demo(site)
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                columns[title] = measure(site, page, pictures and pictures / title)
    print("| First screen |", " | ".join(columns), "|")
    print("| --- " * (len(columns) + 1) + "|")
    for name in columns["Older release"]:
        print(f"| {name} |", " | ".join(counts[name] for counts in columns.values()), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="a checkout of the older release")
    parser.add_argument("--pictures", type=Path, help="a folder to keep a picture of each screen in")
    main(**vars(parser.parse_args()))
