"""A browser tab as the server meets it: it runs ahead of its replies, and knows only what it has been told."""

from dataclasses import dataclass, field

from tests.annotations.walk.stored import VERDICT_FOR
from tests.annotations.walk.work_model import ASIDE, Line, Request, Said


@dataclass
class Knowledge:
    """What a tab knows of its person's work on one item."""

    revision: int = 0
    follows: list = field(default_factory=list)
    seen: frozenset = frozenset()
    # What stands, after what Undo would bring back.
    steps: list = field(default_factory=list)


@dataclass(eq=False)
class Tab:
    name: str
    person: int
    line: Line
    online: bool = True
    held: list = field(default_factory=list)
    known: dict = field(default_factory=dict)
    # (place, request, route, body) of each action that has had no reply yet.
    outbox: list = field(default_factory=list)

    def learn(self, place):
        """As on loading the page, or from a refusal. What it had not yet sent about the item is given up."""
        rows = place.rows.get(self.person, [])
        last = place.said_by(self.person)
        steps = [] if last.kind == "withdrawn" else [last]
        self.known[place] = Knowledge(len(rows), seen=frozenset(row.action for row in rows), steps=steps)
        self.outbox = [waiting for waiting in self.outbox if waiting[0] is not place]

    @property
    def unanswered(self):
        return [place for place in self.held if not self.known[place].steps]

    @property
    def answered(self):
        return [place for place, known in self.known.items() if known.steps]

    def say(self, place, said, action):
        self.known[place].steps.append(said)
        self._post(place, said, action)

    def undo(self, place, action):
        steps = self.known[place].steps
        steps.pop()
        self._post(place, steps[-1] if steps else Said("withdrawn"), action, restores=bool(steps))
        self.held.append(place)

    def _post(self, place, said, action, restores=False):
        known = self.known[place]
        body = {"action": action, "follows": list(known.follows), "revision": known.revision, "tab": self.name}
        route = "undo"
        if said.kind != "withdrawn":
            route, answer = self._route_for(said)
            body |= {"comment": said.comment, "flagged": said.flagged, "restores": restores, **answer}
        self.outbox.append((place, Request(action, said, known.seen, restores), route, body))
        known.follows.append(action)
        known.seen |= {action}

    def _route_for(self, said):
        if said.kind == "skip":
            return "skip", {}
        if said.outcome in ASIDE:
            return "verdict", {"verdict": VERDICT_FOR[said.outcome]}
        labels = {"labels": sorted(said.outcome)}
        return ("verdict", {"verdict": "other", **labels}) if self.line.kind == "verdict" else ("answers", labels)
