"""What should be stored of people's answers, and who should hold what. It knows nothing of the site's code."""

from collections import Counter
from dataclasses import dataclass, field

ASIDE = ("ambiguous", "excluded")


@dataclass(frozen=True)
class Said:
    kind: str  # "answer", "skip" or "withdrawn"
    # An answer's labels as a frozenset, or one of ASIDE.
    outcome: frozenset | str | None = None
    comment: str = ""
    flagged: bool = False


@dataclass(frozen=True)
class Request:
    action: str
    said: Said
    # The person's actions on the item that the tab knew of when this one was made.
    seen: frozenset
    restores: bool = False


@dataclass(eq=False)
class Place:
    """One item in one queue."""

    queue: "Line"
    task: int
    item: int
    group: int
    wanted: int
    # Each person's stored requests, oldest first.
    rows: dict = field(default_factory=dict)
    # Whether each holder's time has run out, oldest holder first.
    holders: dict = field(default_factory=dict)
    # Those who lost the item to a late answer, and may still answer it.
    displaced: set = field(default_factory=set)
    adjudicated: bool = False
    # A rule has been applied while it was finished.
    ruled: bool = False
    # In a verdict queue: the reviewers' majority, when they last had their say.
    verdict: frozenset | str | None = None

    def __repr__(self):
        return f"<task {self.task}: item {self.item} in {self.queue.name}>"

    def said_by(self, person):
        return self.rows[person][-1].said if person in self.rows else Said("withdrawn")

    @property
    def outcomes(self):
        return [said.outcome for said in map(self.said_by, self.rows) if said.kind == "answer"]

    @property
    def flags(self):
        return sum(self.said_by(person).flagged for person in self.rows)

    @property
    def state(self):
        if self.adjudicated or len(self.outcomes) >= self.wanted:
            return "done"
        return "open" if len(self.outcomes) + len(self.holders) < self.wanted else "leased"

    @property
    def majority(self):
        outcomes = self.outcomes
        leading = [outcome for outcome, votes in Counter(outcomes).items() if 2 * votes > len(outcomes)]
        return leading[0] if leading and len(outcomes) >= self.wanted else None

    def has_stored(self, person, request):
        return request in self.rows.get(person, ())

    def is_stale(self, person, request):
        """Whether the person has done something to the item that the request's tab does not know of."""
        return person in self.rows and self.rows[person][-1].action not in request.seen

    def must_take(self, person, request):
        """True if a new request must be saved, False if it must be refused, and None where either loses nothing."""
        last, new = self.said_by(person), request.said
        if self.queue.state == "closed" or self.adjudicated or (new.kind == "withdrawn" and person not in self.rows):
            return False
        has_room = self.state != "done" or person in self.displaced or person in self.holders
        if new.kind == "answer" and last.kind != "answer" and not has_room:
            return False
        if self.is_stale(person, request):
            return False if last.kind == "answer" and last != new else None
        return True

    def store(self, person, request):
        self.rows.setdefault(person, []).append(request)
        self.holders.pop(person, None)
        while self.holders and len(self.outcomes) + len(self.holders) > self.wanted:
            self.displaced.add(self.holders.popitem()[0])
        if request.said.kind == "withdrawn" and self.state == "open":
            self.holders[person] = False

    def free(self, person):
        if self.holders.pop(person, None) is not None:
            self.displaced.discard(person)

    def could_go_to(self, person, group):
        is_new = self.said_by(person).kind == "withdrawn" and person not in self.holders
        return is_new and self.state == "open" and self.group == group


@dataclass(eq=False)
class Line:
    """A queue."""

    pk: int
    name: str
    kind: str
    answers_per_item: int
    state: str = "open"
    places: dict = field(default_factory=dict)
    # For each person, the tabs that have asked for work lately.
    tabs: dict = field(default_factory=dict)

    @property
    def finished(self):
        return [place for place in self.places.values() if place.state == "done"]

    def hand_out(self, person, tab, group, hold, tasks):
        """Check and take in the tasks that a person was given on asking to hold `hold`."""
        if self.state != "open":
            assert not tasks, "A queue that is not open handed out work."
            return
        for place in self.places.values():
            for late in [holder for holder, expired in place.holders.items() if expired and holder != person]:
                place.free(late)
        held = [place for place in self.places.values() if person in place.holders]
        assert sum(place.task in tasks for place in held) == min(hold, len(held)), "A held item was not offered."
        for place in map(self.places.get, tasks):
            assert place in held or place.could_go_to(person, group), f"{place} had no place for {person}."
        for place in [*held, *map(self.places.get, tasks)]:
            place.holders[person] = False
        withheld = [place for place in self.places.values() if place.could_go_to(person, group)]
        assert len(tasks) == hold or not withheld, f"{person} was not offered {withheld}."
        self.tabs.setdefault(person, set()).add(tab)

    def close_tab(self, person, tab):
        self.tabs.setdefault(person, set()).discard(tab)
        if not self.tabs[person]:
            self.free(person)

    def free(self, person):
        for place in self.places.values():
            place.free(person)

    def let_time_run_out(self):
        self.tabs.clear()
        for place in self.places.values():
            place.holders = dict.fromkeys(place.holders, True)
            place.displaced.clear()

    def ask_for(self, answers):
        """Asking for fewer answers takes none away, and no item from anyone's hands."""
        self.answers_per_item = answers
        for place in self.places.values():
            if not place.adjudicated:
                place.wanted = max(answers, len(place.outcomes) + len(place.holders))
