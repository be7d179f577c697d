"""Drafts of tests from a slice's examples: templates cut from its sentences, and perturbations that fit its rows."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from seal_analysis.keywords import tokenize
from seal_analysis.stop_words import STOP_WORDS
from suites.methods.articles import article
from suites.methods.generation import Setting, SourceRow
from suites.methods.perturbations import PERTURBATIONS, perturb
from suites.methods.recipes import Pattern, Recipe
from suites.methods.template import escape, slots
from suites.methods.word_lists import WordList, write_list

MAX_EXAMPLES, MAX_TEMPLATES, MAX_WORDS = 300, 4, 30
# Words of one of these lists can stand in for each other without changing a label.
_INTERCHANGEABLE = (
    *("woman", "man", "surname", "city", "country", "nationality", "religion", "job"),
    *("positive", "negative", "positive_verb", "negative_verb", "colour"),
)
_CUES = {
    "Negation": re.compile(r"n['’]t\b|\b(?:not|never|no|nothing|hardly|without)\b", re.IGNORECASE),
    "Temporal": re.compile(r"\b(?:used to|no longer|anymore|these days|at first|until|last time)\b", re.IGNORECASE),
    "Logic": re.compile(r"\b(?:but|although|though|than|if|unless|however)\b", re.IGNORECASE),
}
_AMOUNT = re.compile(r"(?<![\w.,:/-])(?:[2-9]|[1-9]\d)(?![\w/:-]|[.,]\d| ?(?:stars?|out of|%))")


@dataclass(frozen=True)
class Proposal:
    """A draft of a test, with the reason why it is offered."""

    name: str
    capability: str
    reason: str
    recipe: Recipe


def propose(examples: Sequence[SourceRow], others: Sequence[SourceRow], setting: Setting) -> list[Proposal]:
    """Draft tests for a slice. `examples` are its rows, most typical first, and `others` a sample of the rest."""
    examples = examples[:MAX_EXAMPLES]
    return [*_templates(examples, others, setting), *_perturbations(examples, others[:MAX_EXAMPLES], setting)]


def _templates(examples: Sequence[SourceRow], others: Sequence[SourceRow], setting: Setting) -> Iterator[Proposal]:
    """Draft a test for each of the slice's three commonest labels, from its most distinctive short sentences."""
    weights = _distinctiveness(examples, others)
    keywords = sorted(weights, key=lambda word: -weights[word])[:3]
    usable = (row.labels for row in examples if row.labels and set(row.labels) <= set(setting.labels))
    for labels, count in Counter(usable).most_common(3):
        same_label = [example for example in examples if example.labels == labels]
        maker = _TemplateMaker(setting.lists, same_label, keep=set(keywords))
        drafts: dict[tuple[str, ...], float] = {}
        for rank, example in enumerate(same_label):
            for parts, share in _short_forms(example):
                pattern = maker.template_for(parts)
                distinctiveness = sum(sorted(weights.get(word, 0.0) for word in set(tokenize(" ".join(parts))))[-3:])
                # A sentence that is most of its row is likelier to bear the row's label.
                score = (
                    (0.1 + distinctiveness) * share**0.5 * (1 if any(map(slots, pattern)) else 0.3) / (1 + rank / 50)
                )
                drafts[pattern] = drafts.get(pattern, 0.0) + score
        if not (chosen := sorted(drafts, key=lambda pattern: -drafts[pattern])[:MAX_TEMPLATES]):
            continue
        names = {slot.name.rstrip("0123456789") for pattern in chosen for text in pattern for slot in slots(text)}
        words_used = {name: text for name, text in maker.own_lists.items() if name in names}
        recipe = Recipe(patterns=[Pattern(p) for p in chosen], expect=[escape(x) for x in labels], words=words_used)
        label = " or ".join(labels)
        reason = f"Cut from the {count:,} rows labelled {label}. Check that each sentence is still {label} on its own."
        name = f"{', '.join(keywords[:2]) or 'Sentences'}: {label}"
        yield Proposal(name=name[0].upper() + name[1:], capability=_capability(chosen), reason=reason, recipe=recipe)


def _distinctiveness(examples: Sequence[SourceRow], others: Sequence[SourceRow]) -> dict[str, float]:
    """How much commoner each word is in the slice. Function words count, since "not" may be all that a slice shares."""
    inside, outside = (
        Counter(word for row in rows for word in dict.fromkeys(tokenize(" ".join(row.parts))))
        for rows in (examples, others)
    )
    weights = {}
    for word, count in inside.items():
        here, elsewhere = count / len(examples), (outside[word] + 1) / (len(others) + 2)
        if count > 1 and (here > 2 * elsewhere if others else word not in STOP_WORDS):
            weights[word] = here - elsewhere if others else here
    return weights


def _short_forms(example: SourceRow) -> Iterator[tuple[tuple[str, ...], float]]:
    """The row if it is short, or else its short sentences, each with its share of the row."""
    parts = tuple(" ".join(text.split()) for text in example.parts)
    if all(0 < len(text.split()) <= MAX_WORDS * len(parts) and len(text) < 600 for text in parts):
        yield parts, 1.0
    elif len(parts) == 1:
        for sentence in re.split(r"(?<=[.!?])\s+|\\n|<br\s*/?>", parts[0]):
            if 4 <= len(sentence.split()) <= MAX_WORDS:
                yield (sentence.strip(),), len(sentence) / len(parts[0])


class _TemplateMaker:
    """Turns sentences into templates: words that a list knows become slots, but for those that define the slice."""

    def __init__(self, lists: Mapping[str, WordList], examples: Sequence[SourceRow], keep: set[str]) -> None:
        self.own_lists: dict[str, str] = {}
        # The words of the slice's own lists fit only where they were found: after one of these.
        self.only_after: dict[str, tuple[str, ...]] = {}
        # For each word that can become a slot: its list's name, the suffix of its form, and its first form.
        self.slot_for: dict[str, tuple[str, str, str]] = {}
        for name in _INTERCHANGEABLE:
            words = lists[name]
            past = words.column("past")
            for entry in words.entries + words.spare:
                self.slot_for.setdefault(entry[0], (name, "", entry[0]))
                if past:
                    self.slot_for.setdefault(entry[past], (name, ".past", entry[0]))
        for word in {*keep, "like", "value", "treasure", "orange", "black", "white"}:
            self.slot_for.pop(word, None)
        self._learn_lists(examples, keep)
        # A film is no stand-in for a meal, so only the things that these rows themselves speak of are swapped.
        things = {entry[0] for entry in lists["thing"].entries + lists["thing"].spare} - keep
        named = Counter(
            w for row in examples for w in re.findall(r"(?i)\b(?:the|this) (\w+) (?:is|was)\b", row.parts[0])
        )
        self._add_list("subject", [word for word, _ in named.most_common() if word in things], ("the", "this"))

    def template_for(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """Turn each part of an input into a template. One word gets the same slot in all parts."""
        words_by_list: dict[str, list[str]] = {}

        def slot(name: str, word: str) -> str:
            words = words_by_list.setdefault(name, [])
            if word not in words:
                words.append(word)
            return f"{name}{words.index(word) + 1 if words.index(word) else ''}"

        def replace(found: re.Match[str]) -> str:
            before, word = found[1] or "", found[2]
            capital = found.start() == 0 and not before and word not in self.slot_for
            known = self.slot_for.get(word.lower() if capital else word)
            if not known or len(words_by_list.get(known[0], ())) >= 3:
                return found[0]
            list_name, form, first_form = known
            previous = tokenize(found.string[: found.start(2)])[-1:]
            if list_name in self.only_after and not set(previous) & set(self.only_after[list_name]):
                return found[0]
            body = slot(list_name, first_form) + form
            if before.strip().lower() == article(word):
                return f"{{{before[0]}:{body}}}"
            return f"{before}{{{'cap:' if capital and word[0].isupper() else ''}{body}}}"

        phrases = "|".join(re.escape(word) for word in self.slot_for if " " in word)
        word_pattern = re.compile(rf"(?<![\w'’@#/-])([Aa]n? )?((?:{phrases})\b|[^\W\d_]+\b)(?!-|['’]t)")
        return tuple(_AMOUNT.sub(_nearby_amounts, word_pattern.sub(replace, escape(text))) for text in parts)

    def _learn_lists(self, examples: Sequence[SourceRow], keep: set[str]) -> None:
        """Words that the rows put between the same two neighbours make a list of the slice's own."""
        unfit = STOP_WORDS | keep
        between: dict[tuple[str, str], dict[str, None]] = {}
        for example in examples:
            words = re.findall(r"\w+(?:['’]\w+)?|[^\w\s]", " ".join(example.parts).lower())
            for left, word, right in zip(words, words[1:], words[2:], strict=False):
                anchored = keep & {left, right} and left.isalpha() and right.isalpha()
                if anchored and word.isalpha() and word not in unfit and word not in self.slot_for:
                    between.setdefault((left, right), {})[word] = None
        for (left, right), found in sorted(between.items(), key=lambda item: -len(item[1]))[:3]:
            self._add_list(f"after_{left}" if left in keep else f"before_{right}", list(found), (left,))

    def _add_list(self, name: str, words: list[str], after: tuple[str, ...]) -> None:
        fresh = [word for word in words if word not in self.slot_for]
        if len(fresh) >= 3 and name not in self.own_lists:
            self.own_lists[name] = write_list((word,) for word in fresh)
            self.only_after[name] = after
            self.slot_for.update({word: (name, "", word) for word in fresh})


def _nearby_amounts(found: re.Match[str]) -> str:
    """Replace a number by a choice of three nearby ones, so that a high price stays high."""
    amount = int(found[0])
    return "{" + "|".join(str(amount + step * max(1, amount // 10)) for step in range(3)) + "}"


def _capability(patterns: Sequence[tuple[str, ...]]) -> str:
    """Name the capability whose cue words most of the templates hold, or else "Vocabulary"."""
    counts = {name: sum(bool(cue.search(" ".join(p))) for p in patterns) for name, cue in _CUES.items()}
    best = max(counts, key=lambda name: counts[name])
    return best if 2 * counts[best] > len(patterns) else "Vocabulary"


def _perturbations(examples: Sequence[SourceRow], others: Sequence[SourceRow], setting: Setting) -> Iterator[Proposal]:
    """Draft tests of the five perturbations that fit the slice's rows best, compared with the other rows."""

    def fitting(name: str, rows: Sequence[SourceRow]) -> int:
        return sum(bool(perturb(name, row.parts, random.Random(0))) for row in rows)

    ranked = []
    for name in ("contractions", "names", "places", "numbers", "negation", "swap", "typos", "add_irrelevant"):
        if (name == "swap" and setting.task != "pairs") or not (count := fitting(name, examples)):
            continue
        share = count / len(examples)
        usual = fitting(name, others) / len(others) if others else share
        reason = f"Fits {count:,} of {len(examples):,} rows"
        reason += f", against {usual:.0%} of other rows." if share > 1.2 * usual else "."
        if (count >= 3 or share >= 0.5) and (proposal := _perturbation(name, reason, examples, setting)):
            ranked.append((share - usual + share / 10, proposal))
    yield from (proposal for _, proposal in sorted(ranked, key=lambda pair: -pair[0])[:5])


def _perturbation(name: str, reason: str, examples: Sequence[SourceRow], setting: Setting) -> Proposal | None:
    perturbation = PERTURBATIONS[name]
    recipe = Recipe(kind="inv", perturbations=[name])
    if not perturbation.keeps_meaning:
        fits = [row for row in examples if perturb(name, row.parts, random.Random(0))]
        labels = Counter(label for row in fits for label in row.labels if label in setting.labels)
        if not labels or setting.task != "classification":
            return None
        label = labels.most_common(1)[0][0]
        recipe = Recipe(kind="dir", perturbations=[name], only_label=label, label=label, direction="down")
        reason += f" Negating a row labelled {label} should not make it more so."
    return Proposal(name=perturbation.title, capability=perturbation.capability, reason=reason, recipe=recipe)
