"""The walk: each step is something that a person does, sent to the real API and then to the model."""

import random
from collections import Counter
from datetime import timedelta

from rest_framework.test import APIClient

from annotations.models.queues import Seat
from annotations.models.tasks import Task
from seal_platform.projects.actions.projects import create_project
from seal_platform.projects.models import Membership
from tests.annotations.walk import stored
from tests.annotations.walk.gold_model import Ledger, by_rule
from tests.annotations.walk.tabs import Tab
from tests.annotations.walk.work_model import ASIDE, Line, Place, Said
from tests.support.site import make_version

LABELS = ["calm", "cross", "glad"]
# The texts of each kind of queue. Both kinds have some, and each has some of its own.
TEXTS = {"label": "abcd", "verdict": "cde"}
QUEUES = [
    {"name": "pairs", "kind": "label", "answers_per_item": 2},
    {"name": "groups", "kind": "label", "answers_per_item": 1, "groups": [{"name": "A"}, {"name": "B"}]},
    {"name": "check", "kind": "verdict", "answers_per_item": 1},
    {"name": "recheck", "kind": "verdict", "answers_per_item": 2},
]
# How often each step is taken. A walk does more of some and less of others, which reaches rarer states.
STEPS = {
    "open_tab": 4, "open_spare_tab": 3, "close_tab": 2, "ask_for_work": 4, "answer": 28, "edit": 10, "undo": 10,
    "cut_or_mend_network": 6, "repeat_old_request": 2, "send_as_someone_else": 1, "let_time_run_out": 3,
    "remove_or_add_member": 2, "decide_by_hand": 4, "adjudicate": 2, "revert": 4, "preview_rule": 5, "apply_rule": 6,
    "change_queue": 2,
}  # fmt: skip


class Walk:
    def __init__(self, seed, mode, leads, annotators, clock, reached):
        self.random, self.mode, self.clock, self.reached = random.Random(seed), mode, clock, reached
        self.project = create_project(leads[0], f"Walk {seed}", mode, LABELS)
        self.leads, self.annotators = [lead.pk for lead in leads], {person.pk: person for person in annotators}
        self.clients, self.members = {}, {}
        self.tabs, self.saved, self.previews, self.log, self.changed = [], [], [], [], set()
        for person in [*leads, *annotators]:
            self.clients[person.pk] = APIClient()
            self.clients[person.pk].force_login(person)
            role = {"role": "owner" if person in leads else "annotator"}
            self.members[person.pk] = Membership.objects.get_or_create(project=self.project, user=person, **role)[0].pk
        self.lines = [self._make_queue(settings) for settings in QUEUES]
        self.busy_lines = [line for line in self.lines if line.kind == ("verdict" if seed % 2 else "label")]
        self.places = [place for line in self.lines for place in line.places.values()]
        self.ledgers = {place.item: Ledger() for place in self.places}

    def _make_queue(self, settings):
        rows = [(text, LABELS[0]) for text in TEXTS[settings["kind"]]]
        version = make_version(self.project, rows, settings["name"])
        made = self.lead("post", f"projects/{self.project.pk}/queues/", dataset=version.dataset_id, **settings)
        line = Line(made.json()["id"], settings["name"], settings["kind"], settings["answers_per_item"])
        for task in Task.objects.filter(queue=line.pk).order_by("priority"):
            line.places[task.pk] = Place(line, task.pk, task.item_id, task.group, line.answers_per_item)
        return line

    def run(self, steps):
        weights = [weight * self.pick([0.5, 1, 2]) for weight in STEPS.values()]
        try:
            for number, step in enumerate(self.random.choices(list(STEPS), weights, k=steps)):
                # A lead's decision ends most of what can happen to an item, so the others have a start.
                if step in ("decide_by_hand", "adjudicate") and number < steps / 2:
                    continue
                calls = len(self.log)
                getattr(self, step)()
                if len(self.log) > calls:
                    self.check()
            self.settle_everything()
        except AssertionError as failure:
            failure.add_note("\n".join([f"{self.project}, after:", *self.log]))
            raise

    def check(self):
        assert not self.new_decisions(), "A gold label changed with no cause."
        stored.check_answers(self.project, self.places)
        stored.check_counters(self.project, self.places)
        stored.check_gold(self.project, self.ledgers)
        for line in self.lines:
            if line in self.changed:
                stored.check_lists(self.read, line, self.ledgers, self.verdicts_on, self.mode, self.reached)
        self.changed.clear()

    def call(self, person, method, path, headers=None, **body):
        reply = getattr(self.clients[person], method)(f"/api/v1/{path}", body or None, format="json", headers=headers)
        self.log.append(f"person {person}: {method} {path} {body or ''} -> {reply.status_code}")
        return reply

    def lead(self, method, path, **body):
        return self.call(self.random.choice(self.leads), method, path, **body)

    def read(self, path):
        reply = self.clients[self.leads[0]].get(f"/api/v1/{path}")
        assert reply.status_code == 200, reply.text
        return reply.json()

    def new_decisions(self):
        found = stored.decisions(self.project)
        new = {item: [row for row in rows if row.pk > self.ledgers[item].latest] for item, rows in found.items()}
        self.changed |= {place.queue for place in self.places if new.get(place.item)}
        return {item: rows for item, rows in new.items() if rows}

    def verdicts_on(self, item):
        return {place.queue.pk: place.verdict for place in self.places if place.item == item}

    def chance(self, share):
        return self.random.random() < share

    def pick(self, choices):
        choices = list(choices)
        return self.random.choice(choices) if choices else None

    def any_outcome(self, none=True, aside=True):
        """Mostly one of two labels or none, so that people often agree."""
        outcomes = [frozenset([label]) for label in LABELS[:2]] * 3 + [frozenset(LABELS[1:])] * (self.mode != "single")
        return self.pick(outcomes + [frozenset()] * 2 * (none or self.mode == "multi") + [self.pick(ASIDE)] * aside)

    # People and their tabs

    def open_tab(self, line=None, person=None):
        line, person = line or self.pick(self.lines + self.busy_lines * 3), person or self.pick(self.annotators)
        tab = Tab(f"tab-{len(self.log)}", person, line)
        for place in line.places.values():
            tab.learn(place)
        self.tabs.append(tab)
        self.ask_for_work(tab)

    def open_spare_tab(self):
        if tab := self.pick(self.tabs):
            self.open_tab(tab.line, tab.person)
            if self.chance(0.5):
                self.close_tab(self.tabs[-1])

    def ask_for_work(self, tab=None):
        if tab := tab or self.pick(tab for tab in self.tabs if tab.online):
            reply = self.call(tab.person, "post", f"queues/{tab.line.pk}/leases/", hold=2, tab=tab.name)
            assert reply.status_code == (200 if tab.person in self.members else 404), reply.text
            if tab.person in self.members:
                self._take_offer(tab, reply)

    def _take_offer(self, tab, reply):
        tasks = [each["task"] for each in reply.json()["held"]]
        group = Seat.objects.filter(queue=tab.line.pk, user=tab.person).values_list("group", flat=True).first()
        tab.line.hand_out(tab.person, tab.name, group, 2, tasks)
        tab.held = [tab.line.places[task] for task in tasks]

    def close_tab(self, tab=None):
        if tab := tab or self.pick(tab for tab in self.tabs if tab.online and not tab.outbox):
            self.tabs.remove(tab)
            self.call(tab.person, "delete", f"queues/{tab.line.pk}/leases/?tab={tab.name}")
            if tab.person in self.members:
                tab.line.close_tab(tab.person, tab.name)
                self.reached["a spare tab closed"] += any(
                    tab.person in each.holders for each in tab.line.places.values()
                )

    def answer(self):
        if tab := self.pick(tab for tab in self.tabs if tab.unanswered):
            self._say(tab, self.pick(tab.unanswered))
        else:
            self.open_tab()

    def edit(self):
        if tab := self.pick(tab for tab in self.tabs if tab.answered):
            self._say(tab, self.pick(tab.answered))

    def _say(self, tab, place):
        is_verdict = tab.line.kind == "verdict"
        outcome = None if self.chance(0.08) else self.any_outcome(none=not is_verdict, aside=is_verdict)
        notes = {"comment": self.pick(["", "", "", "Unsure"]), "flagged": self.chance(0.08)}
        tab.say(place, Said("skip" if outcome is None else "answer", outcome, **notes), self._action_id())
        self._flush(tab)

    def undo(self):
        if tab := self.pick(tab for tab in self.tabs if tab.answered):
            tab.undo(self.pick(tab.answered), self._action_id())
            self._flush(tab)

    def _action_id(self):
        return f"{self.random.getrandbits(48):x}"

    def cut_or_mend_network(self):
        offline = [tab for tab in self.tabs if not tab.online]
        if tab := self.pick(offline if offline and self.chance(0.6) else self.tabs):
            tab.online = not tab.online
            self._flush(tab)

    def _flush(self, tab):
        while tab.online and tab.outbox:
            place, request, route, body = tab.outbox[0]
            reply = self._send(tab, place, request, route, body | {"hold": 2})
            if self.chance(0.08):
                # The reply is lost, so the request is sent again when the network is back.
                tab.online = False
            elif reply.status_code == 201:
                del tab.outbox[0]
                tab.known[place].revision = reply.json()["revision"]
            else:
                tab.learn(place)
                tab.held = [each for each in tab.held if each is not place]

    def _send(self, tab, place, request, route, body):
        person = tab.person
        reply = self.call(person, "post", f"tasks/{place.task}/{route}/", {"Seal-Person": str(person)}, **body)
        if person not in self.members:
            assert reply.status_code == 404, reply.text
            return reply
        is_retry = place.has_stored(person, request)
        must_take = is_retry or place.must_take(person, request)
        assert reply.status_code in {True: [201], False: [409], None: [201, 409]}[must_take], reply.text
        self.reached.update(_kinds_of(place, person, request, is_retry, reply.status_code == 201))
        if reply.status_code == 201:
            if not is_retry:
                was_finished = place.state == "done"
                place.store(person, request)
                self.saved.append((tab, place, request, route, body))
                self._follow_verdict(place)
                if was_finished or place.state == "done":
                    self.changed.add(place.queue)
            assert reply.json()["revision"] == place.rows[person].index(request) + 1
            if body["hold"]:
                self._take_offer(tab, reply)
        return reply

    def _follow_verdict(self, place):
        if place.queue.kind == "verdict" and place.verdict != place.majority:
            place.verdict, ledger = place.majority, self.ledgers[place.item]
            self.reached["a verdict on what a lead decided"] += ledger.gold.by == "lead"
            self.reached["a verdict withdrawn"] += place.verdict is None and ledger.gold.queue == place.queue.pk
            ledger.follow_verdict(
                self.new_decisions().get(place.item, []), place.queue.pk, self.verdicts_on(place.item)
            )
            self.changed |= {each for each in self.lines if each.kind == "verdict"}

    def repeat_old_request(self):
        if old := self.pick(self.saved):
            self._send(*old[:4], old[4] | {"hold": 0})

    def send_as_someone_else(self):
        if tab := self.pick(tab for tab in self.tabs if tab.outbox):
            place, _, route, body = tab.outbox[0]
            other = self.pick(person for person in self.clients if person != tab.person)
            reply = self.call(other, "post", f"tasks/{place.task}/{route}/", {"Seal-Person": str(tab.person)}, **body)
            assert reply.status_code == 412, reply.text
            self.reached["someone else signed in"] += 1

    def let_time_run_out(self):
        self.clock.ahead += timedelta(minutes=20)
        self.log.append("Twenty minutes pass.")
        for line in self.lines:
            line.let_time_run_out()
        if away := self.pick(tab for tab in self.tabs if tab.unanswered and tab.online):
            self.open_tab(away.line, self.pick(person for person in self.annotators if person != away.person))
            if self.chance(0.6):
                self.check()
                self._say(away, self.pick(away.unanswered))

    # The leads

    def remove_or_add_member(self):
        if person := self.pick(self.annotators.keys() - self.members.keys()):
            body = {"email": self.annotators[person].email, "role": "annotator"}
            self.members[person] = self.lead("post", f"projects/{self.project.pk}/members/", **body).json()["id"]
        elif self.chance(0.6):
            person = self.pick([*self.annotators, *(holder for place in self.places for holder in place.holders)])
            assert self.lead("delete", f"members/{self.members.pop(person)}/").status_code == 204
            self.reached["a holder removed"] += any(person in place.holders for place in self.places)
            for line in self.lines:
                line.free(person)

    def change_queue(self):
        stopped = self.pick(line for line in self.lines if line.state != "open")
        line = stopped or self.pick(self.lines)
        if stopped or self.chance(0.3):
            line.state = "open" if stopped else self.pick(["paused", "closed"])
            assert self.lead("patch", f"queues/{line.pk}/", state=line.state).status_code == 200
            return
        answers = self.pick({1, 2, 3} - {line.answers_per_item})
        assert self.lead("patch", f"queues/{line.pk}/", answers_per_item=answers).status_code == 200
        unfinished = [place for place in line.places.values() if place.state != "done"]
        line.ask_for(answers)
        for place in unfinished:
            if place.state == "done":
                self._follow_verdict(place)
        self.changed.add(line)

    def _decide(self, path, item, **body):
        outcome = self.any_outcome()
        said = {"status": outcome} if outcome in ASIDE else {"labels": sorted(outcome)}
        reply = self.lead("post", path, reason="Talked over", **said, **body)
        assert reply.status_code == 201, reply.text
        self.ledgers[item].decide(self.new_decisions().get(item, []), outcome)

    def decide_by_hand(self):
        item = self.pick(self.ledgers)
        self._decide(f"items/{item}/decisions/", item)

    def adjudicate(self, place=None):
        if place := place or self.pick(place for place in self.places if place.outcomes):
            self._decide(f"tasks/{place.task}/decision/", place.item, replaces=self.ledgers[place.item].latest)
            place.adjudicated, place.holders = True, {}

    def revert(self, item=None):
        if item := item or self.pick(item for item, ledger in self.ledgers.items() if ledger.latest):
            ledger = self.ledgers[item]
            path = f"decisions/{ledger.latest}/revert/"
            assert self.lead("post", path).status_code == 201
            ledger.revert(self.new_decisions().get(item, []))
            assert self.lead("post", path).status_code == 409
            self.reached["a revert that leaves no gold label"] += ledger.gold.outcome is None

    def _ruled(self, line, rule):
        """What the rule makes of each finished item. The weighted one is no plain count, so the site is asked."""
        finished = [place for place in line.finished if place.outcomes]
        if rule != "weighted":
            return {place: by_rule(rule, place.outcomes, self.mode == "multi") for place in finished}
        rows = self.read(f"queues/{line.pk}/consensus/?rule=weighted&overrule=true")["results"]
        weighed = {row["task"]: frozenset(row["labels"]) for row in rows if row["labels"] is not None}
        return {place: weighed.get(place.task) for place in finished}

    def _changes(self, line, ruled, overrule):
        """The labels that a rule would change, with the decision that each would replace."""
        return {
            place: (labels, self.ledgers[place.item].latest)
            for place, labels in ruled.items()
            if self.ledgers[place.item].rule_would_change(line.pk, labels, overrule)
        }

    def _any_rule(self):
        line = self.pick(line for line in self.lines if self._ruled(line, "any"))
        return line, {"rule": self.pick(["majority", "any", "unanimous", "weighted"]), "overrule": self.chance(0.3)}

    def preview_rule(self):
        line, choice = self._any_rule()
        if line:
            choice["fingerprint"] = self.lead("get", f"queues/{line.pk}/gold/", **choice).json()["fingerprint"]
            shown = self._changes(line, self._ruled(line, choice["rule"]), choice["overrule"])
            self.previews.append((line, choice, shown))

    def apply_rule(self):
        """With a preview that was made some steps ago, or with none."""
        line, choice, shown = self.previews.pop(0) if self.previews else (*self._any_rule(), None)
        if line:
            self._apply(line, choice, shown)

    def _apply(self, line, choice, shown=None):
        ruled = self._ruled(line, choice["rule"])
        changes = self._changes(line, ruled, choice["overrule"])
        reply = self.lead("post", f"queues/{line.pk}/gold/", **choice)
        if shown is not None and any(shown.get(place) != change for place, change in changes.items()):
            assert reply.status_code == 409, "A rule did what its preview had not shown."
            self.reached["a stale preview"] += 1
        elif reply.status_code != 200:
            # A preview may be stale in a way that changes no label, and a rule may have nothing left to do.
            assert (reply.status_code, shown is None) == (409, False) or (reply.status_code, changes) == (400, {})
        else:
            new = self.new_decisions()
            for place, labels in ruled.items():
                ledger = self.ledgers[place.item]
                if ledger.gold.is_peoples and labels not in (None, ledger.gold.outcome):
                    self.reached["a decision overruled" if place in changes else "a decision that a rule left"] += 1
                place.ruled |= place in changes or not ledger.gold.is_peoples
                ledger.apply_rule(new.get(place.item, []), line.pk, labels, choice["overrule"])
            self.changed.add(line)

    def settle_everything(self):
        """A rule, and a decision on whatever is then listed, leave no finished item without a gold label."""
        for line in self.lines:
            stored.check_board(self.read, line)
            self._apply(line, {"rule": "unanimous", "overrule": False})
        for line in self.lines:
            to_settle = stored.listed(self.read, line, "disputed")
            if place := self.pick(each for each in to_settle if self.ledgers[each.item].gold.outcome is None):
                # A reverted adjudication must come back to the list, and the random steps seldom try one.
                self.adjudicate(place)
                self.revert(place.item)
                self.check()
            for place in to_settle:
                self.adjudicate(place)
        self.check()
        for line in self.lines:
            assert not stored.listed(self.read, line, "disputed")
            assert all(self.ledgers[place.item].gold.outcome is not None for place in line.finished)


def _kinds_of(place, person, request, is_retry, was_saved):
    """Which of the hard cases a request is, before it is stored."""
    is_first = request.said.kind == "answer" and place.said_by(person).kind != "answer"
    is_late = is_first and person not in place.holders and not is_retry
    return Counter(
        {
            "a retry": is_retry,
            "a retry after a later action": is_retry and place.rows[person][-1] != request,
            "an edit undone": was_saved and request.restores,
            "an edit from a stale tab": not was_saved and place.is_stale(person, request),
            "a late answer kept": was_saved and is_late and place.state == "leased",
            "a late answer refused": not was_saved and is_late and place.state == "done",
        }
    )
