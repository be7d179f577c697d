"""What the sweep checks on a page: axe-core's rules and the fit, with folds open, and each menu and dialog in turn."""

import os
import re
from pathlib import Path

from tests.support.browser import accessibility_faults, axe_script

WIDE, NARROW = 1440, 390
# Contrast takes most of axe's time, so it is checked apart, on examples of each look.
CONTRAST = {"runOnly": ["color-contrast"]}
ALL_BUT_CONTRAST = {"rules": {"color-contrast": {"enabled": False}}}
# Each way of drawing a page, with axe's other rules for it. Only one of them depends on the theme.
# In this order one thing changes at a time, and the page ends as it began.
DRAWINGS = [
    (WIDE, "dark", {"runOnly": ["link-in-text-block"]}),
    (NARROW, "dark", None),
    (NARROW, "light", ALL_BUT_CONTRAST),
    (WIDE, "light", ALL_BUT_CONTRAST),
]


def equip(page):
    """For every page that it loads from now on, which is quicker than sending the scripts to each."""
    page.add_init_script(axe_script())
    page.add_init_script(path=Path(__file__).with_name("in_page.js"))


def keep_picture(page, name, full_page):
    if folder := os.environ.get("SEAL_SCREENSHOTS"):
        page.screenshot(path=Path(folder, re.sub(r"[^\w.]+", "-", name).strip("-") + ".png"), full_page=full_page)


def faults_as_drawn(page, new_popups, rules, name):
    for number in (None, *new_popups):
        if shown := page.evaluate("number => sweep.show(number)", number):
            if rules:
                yield from accessibility_faults(page, "sweep.shown", minor_too=True, **rules)
            if shown["looks"]:
                yield from accessibility_faults(page, "sweep.looks", **CONTRAST)
            keep_picture(page, name + (f".open-{shown['name']}" if shown["name"] else ""), full_page=number is None)


def faults_of(page, name):
    """A menu or dialog that many pages share, such as the account menu, is measured on each but given to axe once."""
    new_popups, unopened = page.evaluate("sweep.prepare()")
    yield from (("Nothing in DIALOG_OPENERS opens this dialog.", dialog) for dialog in unopened)
    for width, scheme, rules in DRAWINGS:
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        faults = list(faults_as_drawn(page, new_popups, rules, f"{name}.{width}.{scheme}"))
        if scheme == "light":
            faults += page.evaluate("sweep.misfits()")
        yield from ((width, scheme, fault) for fault in faults)
