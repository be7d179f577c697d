"""Names for groups of rows, written by a language model and then checked against the rows."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seal_analysis.chat import ChatModel, Messages
from seal_analysis.keyword_names import is_most, name_from_keywords
from seal_analysis.keywords import Terms, distinctive_words, keyword_name, root, stem, tokenize
from seal_analysis.stop_words import STOP_WORDS

DEFAULT_NAMING_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
PAPER_TOKENS = 4000
NAME_TOKENS = 12
MOST_WORDS = 6
EXAMPLES = 4
KEYWORD_CANDIDATES = 20
EXAMPLE_CHARACTERS = 110
# How well a name must pick out its group, as a share of how well the keywords do: by its words, or by its meaning.
WORD_SUPPORT = 0.8
MEANING_SUPPORT = 0.9
COMPARED_ROWS = 200
# A word that fewer of a group's rows use says little about the group, however rare it is elsewhere.
LEAST_SHARE = 0.25
# For a phrase to be true of a row that lacks it, the row must be nearer to it than these shares of the other rows, and
# of the rows that use it, if there are enough of those.
NEARER_THAN_OTHERS = 0.9
NEARER_THAN_USERS = 0.25
FEWEST_USERS = 3
_ALTERNATIVES = re.compile(r"\b(?:and|or)\b|[,/&]", re.IGNORECASE)
# Words that describe any group of texts. The paper met names like “customer reviews of products”.
_EMPTY_WORDS = frozenset(
    stem(word)
    for word in tokenize(
        "review customer product text document topic group label example sentence comment feedback question message "
        "general various miscellaneous other experience opinion sentiment classification dataset keyword name "
        "positive negative neutral mixed related issue thing common shared problem visit inquiry query concern matter "
        "discussion information request process usage"
    )
)


@dataclass(frozen=True)
class Name:
    """A group's name. If the model's `proposal` was not taken, `rejected` says why, and `text` is made of keywords."""

    text: str
    proposal: str
    rejected: str = ""


@dataclass
class Namer:
    """Names groups of `texts`, which `terms` indexes.

    `resemblance(phrase, rows)`, if given, says how near a phrase is in meaning to each of those texts. It lets through
    a right name that uses none of the group's own words, such as “healthcare” for dentists and doctors.
    """

    chat: ChatModel
    texts: Sequence[str]
    terms: Terms
    use_paper_prompt: bool = False
    task: str = "text classification"
    resemblance: Callable[[str, np.ndarray], np.ndarray] | None = None

    def name(self, rows: np.ndarray, keywords: Sequence[str] = (), taken: Collection[str] = ()) -> Name:
        """Ask the model to name the row numbers `rows`, and fall back on keywords if its answers fail the checks.

        `taken` holds the other groups' names, in lower case.
        """
        keywords = self._central_keywords(rows) or list(keywords[:5]) or distinctive_words(self.terms, rows)
        for reply in self._replies([self.texts[row] for row in rows[:200]], keywords):
            proposal = tidy(reply)
            objection = self.objection(proposal, rows, keywords)
            if not objection and proposal.lower() in taken:
                objection = "another group has that name"
            if not objection:
                return Name(text=proposal, proposal=proposal)
        return Name(text=name_from_keywords(self.terms, rows, keywords), proposal=proposal, rejected=objection)

    def _central_keywords(self, rows: np.ndarray) -> list[str]:
        """Choose the five distinctive words that are nearest the group in meaning, or none without `resemblance`.

        In a few long texts many words stand out by chance.
        """
        if self.resemblance is None or len(rows) == len(self.texts):
            return []
        candidates = distinctive_words(self.terms, rows, top=KEYWORD_CANDIDATES)
        nearness = (self._nearness(word, rows) for word in candidates)
        margins = [np.mean(inside) - np.mean(outside) for inside, outside in nearness]
        # The order by counts still matters a little, so that a rare synonym does not displace the usual word.
        weighted = np.array(margins) * (1 - np.arange(len(margins)) / (2 * KEYWORD_CANDIDATES))
        return [candidates[index] for index in np.argsort(-weighted, kind="stable")[:5]]

    def _replies(self, examples: list[str], keywords: list[str]) -> Iterator[str]:
        """Yield the model's reply and, if that is not taken, a second one that was told to use the first keyword."""
        if self.use_paper_prompt:
            prompt = paper_prompt(examples, self.task, lambda text: self.chat.fits(text, PAPER_TOKENS - NAME_TOKENS))
            yield self.chat.complete(prompt, NAME_TOKENS)
            return
        prompt = keyword_prompt(examples, keywords)
        yield self.chat.complete(prompt, NAME_TOKENS, _worked_examples())
        if keywords:
            yield self.chat.complete(_requiring_keyword(prompt, keywords[0]), NAME_TOKENS, _worked_examples())

    def objection(self, name: str, rows: np.ndarray, keywords: Sequence[str] = ()) -> str:
        """Say why `name` should not be shown for `rows`, or return "" when it may be.

        A name must be made of real words, set the group apart, and be true of most of its rows.
        """
        if not tokenize(name):
            return "it is empty"
        if len(name.split()) > MOST_WORDS or len(name) > 60:
            return "it is a sentence, not a name"
        if not _topic_words(name):
            return "it is generic"
        if coined := next(filter(self._is_coined, _topic_words(name)), None):
            return f"no row has the word “{coined}”"
        return self.objection_to_focus(name, rows, keywords) or self._objection_to_truth(name, rows)

    def _objection_to_truth(self, name: str, rows: np.ndarray) -> str:
        """In a name such as “fees and limits”, either part may be the one that is true of a row."""
        parts = [part for part in _ALTERNATIVES.split(name) if _topic_words(part)]
        true_of = np.zeros(len(rows), dtype=bool)
        for part in parts:
            words = _topic_words(part)
            by_word = np.array([self._says(word, self._rows_with(word), rows) for word in words])
            # One word can carry a whole name's meaning, so each of the others must be true of some rows by itself.
            if (rarest := by_word.mean(axis=1).min()) < LEAST_SHARE / len(parts):
                word = words[by_word.mean(axis=1).argmin()]
                return f"“{word}” is true of only {round(rarest * len(rows)):,} of the {len(rows):,} rows"
            true_of |= by_word.all(axis=0)
            uses = np.all([self._rows_with(word) for word in words], axis=0)
            if uses.sum() >= FEWEST_USERS:
                true_of |= self._says(part, uses, rows)
        return "" if is_most(true_of) else f"it is true of only {true_of.sum():,} of the {len(rows):,} rows"

    def _says(self, phrase: str, uses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Mark those of `rows` that use the phrase, as the mask `uses` has it, or say the same in other words.

        Such a row is nearer to the phrase than nearly all other rows are, and as near as some of the rows that use it.
        """
        if self.resemblance is None or uses[rows].all() or len(rows) == len(self.texts):
            return uses[rows]
        least = np.quantile(self.resemblance(phrase, self._others(rows)), NEARER_THAN_OTHERS)
        if uses.sum() >= FEWEST_USERS:
            users = np.flatnonzero(uses)[:COMPARED_ROWS]
            least = max(least, np.quantile(self.resemblance(phrase, users), NEARER_THAN_USERS))
        return uses[rows] | (self.resemblance(phrase, rows) > least)

    def _is_coined(self, word: str) -> bool:
        """Whether the word is in no row, but begins like one that is: “transferment”. “Activation” may pass."""
        forms = {root(self.terms.vocabulary[index], None) for index in self.terms.words_by_root.get(root(word), [])}
        whole = root(word, None)
        return bool(forms) and whole not in forms and whole != root(word) and not whole.endswith(("ion", "er"))

    def objection_to_focus(self, name: str, rows: np.ndarray, keywords: Sequence[str] = ()) -> str:
        """The part of `objection` that asks whether `name` picks out the group nearly as well as its keywords do."""
        inside = np.zeros(len(self.texts), bool)
        inside[rows] = True
        keywords_name = keyword_name(list(keywords) or distinctive_words(self.terms, rows))
        support = self._word_support(name, inside)
        if support and support >= WORD_SUPPORT * self._word_support(keywords_name, inside):
            return ""
        if self._is_as_near(name, keywords_name, rows):
            return ""
        if support:
            return "it describes only a part of the group"
        is_common = any(self._rows_with(word)[inside].mean() >= 0.5 for word in _topic_words(name))
        return "it fits the other rows as well" if is_common else "the group's rows do not support it"

    def _word_support(self, phrase: str, inside: np.ndarray) -> float:
        """Score the phrase's best word: the share of the mask `inside` that uses it, times the log of its lift."""
        best = 0.0
        for word in _topic_words(phrase):
            has_root = self._rows_with(word)
            share, elsewhere = has_root[inside].mean(), (has_root[~inside].sum() + 0.5) / ((~inside).sum() + 1)
            is_used = share >= LEAST_SHARE and has_root[inside].sum() >= min(2, inside.sum())
            if is_used and (share >= 2 * elsewhere or inside.all()):
                best = max(best, share * np.log1p(share / elsewhere))
        return best

    def _is_as_near(self, name: str, keywords_name: str, rows: np.ndarray) -> bool:
        """Whether `name` separates the group from the other rows by meaning nearly as well as its keywords do."""
        if self.resemblance is None or len(rows) == len(self.texts):
            return False
        (near, far), (keywords_near, keywords_far) = self._nearness(name, rows), self._nearness(keywords_name, rows)
        keeps_up = near.mean() - far.mean() >= MEANING_SUPPORT * (keywords_near.mean() - keywords_far.mean())
        return keeps_up and np.median(near) > np.quantile(far, 0.75)

    def _nearness(self, phrase: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the phrase's resemblance to each of the group's rows, and to each of an even sample of the others."""
        assert self.resemblance
        return self.resemblance(phrase, rows[:COMPARED_ROWS]), self.resemblance(phrase, self._others(rows))

    def _others(self, rows: np.ndarray) -> np.ndarray:
        everyone = np.arange(len(self.texts))
        others = np.setdiff1d(everyone[:: max(1, len(everyone) // COMPARED_ROWS)], rows)
        return others if len(others) else np.setdiff1d(everyone, rows)

    def _rows_with(self, word: str) -> np.ndarray:
        wanted = np.zeros(len(self.terms.vocabulary), np.float32)
        wanted[self.terms.words_by_root.get(root(word), [])] = 1
        return self.terms.matrix @ wanted > 0


def keyword_prompt(examples: Sequence[str], keywords: Sequence[str]) -> str:
    """Write a prompt from a few short examples and the keywords. Given only examples, small models repeat one."""

    def typicality(text: str) -> float:
        return sum(1 / rank for rank, keyword in enumerate(keywords, 1) if keyword in text.lower())

    by_keywords = sorted(examples, key=typicality, reverse=True)
    excerpts = "\n".join(f"- {_excerpt(text, keywords)}" for text in by_keywords[:EXAMPLES])
    return f"Texts:\n{excerpts}\nKeywords: {', '.join(keywords)}\nWhat is their topic, in two to four words?"


def _requiring_keyword(prompt: str, keyword: str) -> str:
    return f'{prompt} Use "{keyword}".'


def _worked_examples() -> Messages:
    """Two solved prompts that open the conversation. Without them, a small model answers with the list of keywords."""
    batteries = [
        "The battery drains overnight even when it is off.",
        "Barely two hours of battery on a full charge.",
        "Why does my laptop die so fast?",
    ]
    vets = [
        "took our dog in for her shots and the vet was so gentle",
        "great people, they stayed late to look at my cat",
        "the doctor explained the bill for our puppy",
    ]
    return [
        ("system", "You name the topic that a group of texts shares."),
        (
            "user",
            _requiring_keyword(keyword_prompt(batteries, ["battery", "drains", "hours", "laptop", "died"]), "battery"),
        ),
        ("assistant", "Laptop battery life"),
        ("user", keyword_prompt(vets, ["vet", "dog", "time", "cat", "great"])),
        ("assistant", "Veterinary clinics"),
    ]


def paper_prompt(examples: Sequence[str], task: str, fits: Callable[[str], bool]) -> str:
    """Write the prompt of Rajani et al. (2022), section 2.2. Examples are cut until it `fits`, to keep its end."""
    instruction = (
        "In this task, we'll assign a short and precise label to a group of documents based on the topics or concepts "
        f"most relevant to these documents. The documents are all subsets of a {task} dataset."
    )
    content = "\n - ".join(examples)
    while not fits(prompt := f"{instruction}- {content}\n Group label:") and content:
        content = content[: min(int(len(content) * 0.9), 8 * PAPER_TOKENS)]
    return prompt


def tidy(reply: str) -> str:
    """Extract the name from a reply, without the lead-in, quotes and markup that models put around it."""
    lines = [line for line in map(str.strip, reply.splitlines()) if line and not line.endswith(":")]
    name = "".join(filter(str.isprintable, lines[0])) if lines else ""
    name = re.sub(r"^\W*(the )?(group |shared |common )?(topic|name|label)( name)?\W*?(:| is\b)", "", name, flags=re.I)
    if quoted := re.search(r'["“]([^"“”]+)["”]', name):
        name = quoted[1]
    # A small model often gives a name and then carries on with keywords.
    name = name.partition("," if name.count(",") > 1 else ";")[0]
    name = " ".join(name.strip(" \"'“”*#`_-.:,!").split())
    return name[:1].upper() + name[1:]


def _topic_words(phrase: str) -> list[str]:
    """Return the phrase's words, less stop words (the “ups” of “top-ups” too) and words that describe any group."""
    words = tokenize(phrase)
    return [
        word for word in words if not {word, word.removesuffix("s")} & STOP_WORDS and stem(word) not in _EMPTY_WORDS
    ]


def _excerpt(text: str, keywords: Sequence[str]) -> str:
    """The stretch of a long text around its strongest keyword."""
    text = " ".join(text.split())
    if len(text) <= EXAMPLE_CHARACTERS:
        return text
    folded = text.lower()
    found = next((folded.index(keyword) for keyword in keywords if keyword in folded), 0)
    start = max(0, min(found - EXAMPLE_CHARACTERS // 2, len(text) - EXAMPLE_CHARACTERS))
    words = text[start : start + EXAMPLE_CHARACTERS].split(" ")
    return " ".join(words[bool(start) : -1] if len(words) > 4 else words)
