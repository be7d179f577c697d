"""Drafts of tests for a shortcut: a word that a model takes as a sign of one label."""

from collections.abc import Sequence

from seal_analysis.keywords import tokenize
from suites.methods.generation import SourceRow
from suites.methods.proposals import MAX_WORDS, Proposal
from suites.methods.recipes import Pattern, Recipe
from suites.methods.template import escape
from suites.methods.word_lists import write_list

MAX_SENTENCES = 100


def propose_for_shortcut(
    word: str, label: str, examples: Sequence[SourceRow], others: Sequence[SourceRow]
) -> list[Proposal]:
    """`examples` hold the word and have another label. `others` are a sample of the remaining rows."""
    proposals = []
    if sentences := _without(word, label, others):
        pattern = Pattern(parts=["{sentence}"], changed=[f"{{sentence}} {escape(word)}"])
        recipe = Recipe(kind="inv", patterns=[pattern], words={"sentence": write_list((each,) for each in sentences)})
        reason = (
            f"Adds “{word}” to {len(sentences):,} sentences that are not {label}. "
            "Check that the word alone would not change a person’s answer."
        )
        proposals.append(Proposal(f"Adding “{word}” changes nothing", "Vocabulary", reason, recipe))
    if count := sum(bool(row.labels) for row in examples):
        reason = f"The {count:,} rows that hold “{word}” and misled the model, each with its own label."
        proposals.append(Proposal(f"“{word}” does not always mean {label}", "Vocabulary", reason, Recipe()))
    return proposals


def _without(word: str, label: str, rows: Sequence[SourceRow]) -> list[str]:
    """The short single texts that have neither the word nor its label. A word list cannot hold a “|”."""
    texts = (" ".join(row.parts[0].split()) for row in rows if len(row.parts) == 1 and label not in row.labels)
    short = (text for text in texts if 0 < len(text.split()) <= MAX_WORDS and "|" not in text)
    return [text for text in short if f" {word} " not in f" {' '.join(tokenize(text))} "][:MAX_SENTENCES]
