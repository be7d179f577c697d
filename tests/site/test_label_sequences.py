"""Any sequence of renames, merges, splits, deletions and undos gives what importing the final labels would give."""

import os
import random
from dataclasses import replace

import pytest

from analysis.actions.analyses import refresh
from annotations.actions.answers import submit_answer
from seal_platform.errors import Conflict
from seal_platform.projects.actions.label_changes import (
    delete_label,
    merge_label,
    rename_label,
    split_label,
    undo_change,
)
from seal_platform.projects.actions.labels import add_labels
from seal_platform.projects.models import OriginalLabels
from suites.actions.corrections import update_cases
from tests.support.label_changes import LABELS, Data, Loop

WALKS, STEPS = int(os.environ.get("SEAL_WALK_SEEDS", "2")), 12


class OnPaper:
    """The changes that stand, applied to the data from the start by plain Python. A label is known by a token."""

    def __init__(self, data):
        self.data, self.changes, self.spare = data, {}, []
        self.names = {label: label for label in LABELS}

    def live(self):
        gone = {change[1] for change in self.changes.values() if change[0] in ("merge", "delete")}
        return [token for token in self.names if token not in gone]

    def name(self, token):
        into = {change[1]: change[2] for change in self.changes.values() if change[0] == "merge"}
        while token in into:
            token = into[token]
        return self.names[token]

    def final(self, order):
        def named(tokens):
            return [name for name in order if name in map(self.name, tokens)]

        gold = dict(self.data.gold)
        for change in self.changes.values():
            if change[0] == "split":
                gold |= change[3]
        scores = [{} for _ in self.data.scores]
        for merged, own in zip(scores, self.data.scores, strict=True):
            for token, p in own.items():
                so_far = merged.get(self.name(token), 0)
                merged[self.name(token)] = max(so_far, p) if self.data.mode == "multi" else so_far + p
        return replace(
            self.data,
            labels=order,
            given=list(map(named, self.data.given)),
            scores=scores,
            answers=[list(map(named, answers)) for answers in self.data.answers],
            gold={row: named(tokens) for row, tokens in gold.items()},
        )


class Walk:
    def __init__(self, loop, data, seed):
        self.loop, self.paper, self.draw, self.made = loop, OnPaper(data), random.Random(seed), 0
        self.retired = set()

    def label(self, token):
        return self.loop.label(self.paper.names[token])

    def fresh(self):
        """Often a name that another label has had."""
        free = sorted({*LABELS, "new 1", "new 2"} - set(self.loop.project.label_names()))
        self.made += 1
        return self.draw.choice([*free, f"new {self.made + 2}"])

    def choose(self, count=1):
        return self.draw.sample([token for token in self.paper.live() if not self.label(token).retired], count)

    def rename(self):
        [token], name = self.choose(), self.fresh()
        change = rename_label(self.loop.owner, self.label(token), name).change
        self.paper.changes[change] = ("rename", token, self.paper.names[token])
        self.paper.names[token] = name

    def merge(self):
        token, into = self.choose(2)
        if len({self.paper.name(each) for each in LABELS}) > 3:
            change = merge_label(self.loop.owner, self.label(token), self.label(into)).change
            self.paper.changes[change] = ("merge", token, into)

    def split(self):
        """One at a time, since each row's answer is written down as that row's whole gold label."""
        if any(change[0] == "split" for change in self.paper.changes.values()):
            return
        [token], parts = self.choose(), [f"part {self.made} a", f"part {self.made} b"]
        self.made += 1
        change = split_label(self.loop.owner, self.label(token), parts).change
        self.paper.names |= {part: part for part in parts}
        gold = {}
        for task in self.loop.project.queues.get(pk=change.queue).tasks.all() if change.queue else ():
            row, part = self.loop.items.index(task.item), self.draw.choice(parts)
            submit_answer(self.loop.people[0], task, [part])
            held = self.paper.data.gold.get(row, self.paper.data.given[row])
            gold[row] = [part, *(each for each in held if self.paper.name(each) != self.paper.names[token])]
        self.paper.changes[change] = ("split", token, parts, gold)

    def delete(self):
        self.made += 1
        [name] = add_labels(self.loop.owner, self.loop.project, [f"spare {self.made}"])
        self.paper.names[name] = name
        self.paper.changes[delete_label(self.loop.owner, self.label(name)).change] = ("delete", name)

    def undo(self, change=None):
        """Any change that stands, unless a later one is in its way. A split and the merges around it go in turn."""
        standing = list(self.paper.changes)
        if any(each.kind == "split" for each in standing):
            standing = standing[-1:]
        if not (change := change or (standing and self.draw.choice(standing))):
            return
        try:
            undo_change(self.loop.owner, change)
        except Conflict:
            assert change != list(self.paper.changes)[-1]
            return
        kind, token, *rest = self.paper.changes.pop(change)
        if kind == "rename":
            self.paper.names[token] = rest[0]
        if kind == "split":
            self.paper.names = {each: name for each, name in self.paper.names.items() if each not in rest[0]}


def assert_same(loop, expected):
    steps = list(loop.project.events.filter(verb__startswith="label.").order_by("pk").values_list("summary", flat=True))
    for name, figure in loop.figures().items():
        assert figure == expected[name], "\n".join([name, *steps])


@pytest.mark.parametrize("mode", ["single", "multi", "any"])
@pytest.mark.parametrize("seed", range(WALKS))
def test_a_walk_of_label_changes_gives_what_the_final_labels_give(owner, tmp_path, mode, seed):
    data = Data.drawn(seed, mode)
    loop = Loop(owner, data, tmp_path)
    at_first, walk = loop.figures(), Walk(loop, data, f"{mode} {seed}")
    for _ in range(STEPS):
        walk.draw.choice([walk.rename, walk.rename, walk.merge, walk.merge, walk.split, walk.delete, walk.undo])()
    order = loop.project.label_names()
    assert set(order) == {walk.paper.names[token] for token in walk.paper.live()}

    update_cases(owner, loop.suite)
    refresh(owner, loop.project.analyses.get())
    assert_same(loop, Loop(owner, walk.paper.final(order), tmp_path).figures())

    for change in reversed(list(walk.paper.changes)):
        walk.undo(change)
    for spare in loop.project.labels.filter(name__startswith="spare"):
        delete_label(owner, spare)
    update_cases(owner, loop.suite)
    assert_same(loop, at_first)
    assert not OriginalLabels.objects.filter(column__in=["corpus.row.labels", "analysis.modelrun.mapping"]).exists()
