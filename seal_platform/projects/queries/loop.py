"""The loop as a project's home page draws it. Each app reports its own step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    # What has been reached, such as "93.4%" and "accuracy, 3 weak slices". `figure` is blank before anything has.
    figure: str
    caption: str
    # What to do here next, such as "Review 40 candidates". Blank when the step needs nothing.
    action: str = ""
    action_url: str = ""
    # Whose figure it is, where that could be mistaken, such as "bert on reviews".
    subject: str = ""
