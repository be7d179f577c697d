"""Do names hold the topic of groups whose topic is known, and does the check turn wrong names away?

    python -m benchmarks.names [--model NAME ...] [--paper-prompt] [--seeds N ...]

A group is 16 rows of one Yelp category or Banking77 intent, and 4 rows of anything, since real clusters
are impure. A name is right if it holds one of the topic's words, which are listed here in advance.

The check is also given each Banking77 intent's own name, for 13 rows of which 11 or only 2 have that intent. The
others have the nearest intent. The model's replies are cached.
"""

import argparse
import hashlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.retraining import CACHE
from benchmarks.shared_data import DATA
from benchmarks.splits import split_of
from seal_analysis.chat import LocalChat, Messages
from seal_analysis.encoders import SentenceEncoder, unit_rows
from seal_analysis.keyword_names import name_from_keywords
from seal_analysis.keywords import Terms, distinctive_words, index_terms
from seal_analysis.naming import DEFAULT_NAMING_MODEL, Namer

YELP = {
    "Bars": "bar|drink|beer|pub|cocktail|nightlife",
    "Shopping": "shop|store|retail",
    "Beauty & Spas": "beauty|spa|salon|hair|nail|massage",
    "Hotels & Travel": "hotel|travel|resort",
    "Arts & Entertainment": "art|entertain|theat|movie|museum|show",
    "Health & Medical": "health|medic|doctor|dent",
    "Grocery": "grocer|supermarket",
    "Home & Garden": "home|garden|furniture",
}
BANKING = {
    "activate_my_card": "activat",
    "age_limit": "age|child",
    "apple_pay_or_google_pay": "apple|google",
    "atm_support": "atm",
    "automatic_top_up": "auto",
    "beneficiary_not_allowed": "beneficiar",
    "cancel_transfer": "cancel",
    "card_about_to_expire": "expir",
    "card_delivery_estimate": "deliver",
    "card_linking": "link",
    "change_pin": "pin",
    "contactless_not_working": "contactless",
    "country_support": "countr",
    "declined_transfer": "declin",
    "direct_debit_payment_not_recognised": "direct debit",
    "disposable_card_limits": "disposable",
    "edit_personal_details": "detail|personal",
    "exchange_rate": "exchange",
    "lost_or_stolen_phone": "phone",
    "passcode_forgotten": "passcode|password",
    "pending_transfer": "pending",
    "request_refund": "refund",
    "terminate_account": "terminat|delet|clos",
    "transaction_charged_twice": "twice|duplicate|double",
    "verify_my_identity": "identi",
    "verify_source_of_funds": "source",
    "visa_or_mastercard": "visa|mastercard",
}
_encoder = cache(SentenceEncoder)
GENERIC = ["Customer reviews", "Customer reviews of products", "Various topics", "Questions", "Negative feedback"]


@dataclass(frozen=True)
class Group:
    topic: str
    pattern: str
    rows: np.ndarray

    def is_named_by(self, name: str) -> bool:
        return re.search(rf"\b({self.pattern})", name, re.IGNORECASE) is not None


class CachedChat(LocalChat):
    def complete(self, prompt: str, max_tokens: int = 32, before: Messages = ()) -> str:
        key = hashlib.sha256(repr((self.description, prompt, max_tokens, before)).encode()).hexdigest()[:16]
        path = CACHE.parent / "replies" / key
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(super().complete(prompt, max_tokens, before))
        return path.read_text()


def known_groups(file: str, topics: dict[str, str], seed: int) -> tuple[list[str], Terms, list[Group]]:
    table = pd.read_csv(DATA / file, dtype=str, keep_default_na=False)
    random = np.random.default_rng(seed)
    groups = []
    for topic, pattern in topics.items():
        inside = (table["category"] == topic).to_numpy()
        parts = [
            random.choice(np.flatnonzero(mask), size, replace=False) for mask, size in ((inside, 16), (~inside, 4))
        ]
        groups.append(Group(topic, pattern, random.permutation(np.concatenate(parts))))
    return list(table["text"]), index_terms(table["text"]), groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", help=f"default: {DEFAULT_NAMING_MODEL}")
    parser.add_argument("--paper-prompt", action="store_true", help="also run the paper's prompt (slow)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="each draws every group anew")
    options = parser.parse_args()
    corpora = [
        known_groups(file, topics, seed)
        for seed in options.seeds
        for file, topics in (("yelp/reviews.csv", YELP), ("banking77/test.csv", BANKING))
    ]
    total = sum(len(groups) for _, _, groups in corpora)
    right = sum(
        group.is_named_by(name_from_keywords(terms, group.rows, distinctive_words(terms, group.rows)))
        for _, terms, groups in corpora
        for group in groups
    )
    summary = [f"Keyword names: {right} of {total} hold the topic"]
    for model in options.model or [DEFAULT_NAMING_MODEL]:
        chat = CachedChat(model)
        for use_paper_prompt in (False, True) if options.paper_prompt else (False,):
            summary.append(_measure(chat, corpora, use_paper_prompt))
    print("", *summary, *_names_of_a_few_rows(chat), sep="\n")


def _names_of_a_few_rows(chat: LocalChat) -> list[str]:
    split, random = split_of("banking77"), np.random.default_rng(0)
    texts, targets, embeddings = split.test.texts, split.test.targets, split.test.embeddings
    namer = Namer(chat, texts, index_terms(texts), resemblance=lambda phrase, rows: embeddings[rows] @ _vector(phrase))
    centres = unit_rows(np.eye(len(split.labels))[targets].T @ embeddings)
    passed: dict[bool, list[list[bool]]] = {True: [], False: []}
    for own, label in enumerate(split.labels):
        nearest = np.argsort(-centres @ centres[own])[1]
        ours, theirs = (random.permutation(np.flatnonzero(targets == each)) for each in (own, nearest))
        name, groups = label.replace("_", " "), [np.r_[ours[:size], theirs[: 13 - size]] for size in (11, 2)]
        checks = (namer.objection, namer.objection_to_focus)
        passed[label in BANKING].append([not check(name, rows) for check in checks for rows in groups])
    return [
        "{}, {} intents: the name passed for 11 rows in 13 {} times, and for 2 in 13 {} times. "
        "With no check of its truth: {} and {}.".format(
            "Tuning" if is_seen else "Kept aside", len(each), *np.sum(each, 0)
        )
        for is_seen, each in passed.items()
    ]


@cache
def _vector(text: str) -> np.ndarray:
    return _encoder().encode([text])[0]


def _resemblance(texts: list[str]) -> Callable[[str, np.ndarray], np.ndarray]:
    """As on the server, but only the rows that are compared get embedded."""
    return lambda phrase, rows: np.array([_vector(texts[row]) for row in rows]) @ _vector(phrase)


def _measure(chat: LocalChat, corpora: list[tuple[list[str], Terms, list[Group]]], use_paper_prompt: bool) -> str:
    counts = []
    started = time.process_time()
    for texts, terms, groups in corpora:
        namer = Namer(chat, texts, terms, use_paper_prompt, resemblance=_resemblance(texts))
        names = [namer.name(group.rows) for group in groups]
        for group, name, neighbours in zip(groups, names, names[1:] + names[:1], strict=True):
            print(f"{group.topic:36} {name.text:44} {f'({name.proposal}: {name.rejected})' if name.rejected else ''}")
            counts.append(
                (
                    group.is_named_by(name.text),
                    not name.rejected,
                    not name.rejected and group.is_named_by(name.text),
                    bool(namer.objection(neighbours.text, group.rows)),
                    all(namer.objection(generic, group.rows) for generic in GENERIC),
                )
            )
    shown, kept, kept_and_right, swapped, generic = np.sum(counts, axis=0)
    return (
        f"{chat.description}, {'paper' if use_paper_prompt else 'keyword'} prompt: {shown} of {len(counts)} names as "
        f"shown hold the topic; the check kept {kept} of the model's, and {kept_and_right} of those hold it; "
        f"{(time.process_time() - started) / len(counts):.1f} CPU s a name, less if cached. "
        f"The check turned away another group's name for {swapped} groups, and every generic name for {generic}."
    )


if __name__ == "__main__":
    main()
