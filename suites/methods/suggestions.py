"""Words for a slot, suggested by a masked language model."""

import random
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from seal_platform.errors import BadInput
from seal_runner.adapters import hub
from suites.methods.recipes import Recipe
from suites.methods.sampling import Fillings, list_name
from suites.methods.template import slots
from suites.methods.word_lists import WordList

DEFAULT_MASKED_MODEL = "FacebookAI/roberta-base"
# Private-use characters: the slot to fill, and another slot that has no words yet.
BLANK, OTHER_BLANK = "\ue000", "\ue001"
SENTENCES, CANDIDATES = 8, 1000
# What a cosine of 1 to the list's own words is worth, in log probability.
LIKENESS = 25


def blanked_texts(recipe: Recipe, name: str, lists: Mapping[str, WordList]) -> list[str]:
    """Fill a few of the templates that use the list `name`, with BLANK where its word goes."""
    texts: dict[str, None] = {}
    templates = [" ".join(parts) for pattern in recipe.patterns for parts in (pattern.parts, pattern.changed)]
    templates = [t for t in templates if any(list_name(slot, lists) == name and not slot.form for slot in slots(t))]
    for template in templates[:SENTENCES]:
        blanked = _blanked(template, name, lists)
        fillings = Fillings([blanked], lists)
        for filling in islice(fillings.sample(random.Random(recipe.seed)), max(1, SENTENCES // len(templates))):
            text = fillings.render(blanked, filling)
            texts.update(dict.fromkeys(text.replace(f"a|an {BLANK}", f"{word} {BLANK}") for word in ("a", "an")))
    if not texts:
        raise BadInput(f"Put {{{name}}} in a template first, so that there is a sentence to suggest words for.")
    return list(texts)


def suggest(texts: Sequence[str], like: Sequence[str], model_name: str, top: int = 40) -> list[str]:
    """List the whole words that fit BLANK best, on average over the texts. Those near the words `like` come first."""
    import torch

    tokenizer, model = _masked_model(model_name)
    reach = hub.token_limit(tokenizer, model) // 3
    total = None
    for text in texts:
        blank_index = text.index(BLANK)
        text = text[max(0, blank_index - reach) : blank_index + reach]
        earlier_blanks = text[: text.index(BLANK)].count(OTHER_BLANK)
        masked = text.replace(BLANK, tokenizer.mask_token).replace(OTHER_BLANK, tokenizer.mask_token)
        encoded = tokenizer(masked, truncation=True, return_tensors="pt").to(model.device)
        positions = (encoded["input_ids"][0] == tokenizer.mask_token_id).nonzero().flatten()
        if earlier_blanks < len(positions):
            with torch.inference_mode():
                probabilities = model(**encoded).logits[0, positions[earlier_blanks]].softmax(0)
            total = probabilities if total is None else total + probabilities
    if total is None:
        return []
    scores, tokens = total.log().topk(min(CANDIDATES, len(total)))
    if like:
        vectors = model.get_input_embeddings().weight.detach()
        known = [tokenizer.encode(f" {word}", add_special_tokens=False) or [0] for word in like]
        centre = torch.stack([vectors[pieces].mean(0) for pieces in known]).mean(0)
        mean_vector = vectors[tokens].mean(0)
        scores = scores + LIKENESS * torch.cosine_similarity(
            vectors[tokens] - mean_vector, (centre - mean_vector)[None]
        )
    words: dict[str, str] = {}
    for token in tokens[scores.argsort(descending=True)].tolist():
        word = tokenizer.decode([token]).strip()
        if word.isalpha() and len(word) > 1:
            words.setdefault(word.casefold(), word)
    return list(words.values())[:top]


@lru_cache(maxsize=1)
def _masked_model(name: str) -> tuple[Any, Any]:
    tokenizer, model = hub.load(hub.locate(name), "AutoModelForMaskedLM")
    if tokenizer.mask_token is None:
        raise BadInput(f"“{name}” is not a masked language model.")
    return tokenizer, model


def _blanked(template: str, name: str, lists: Mapping[str, WordList]) -> str:
    """Put BLANK in the slots of the list `name`, and OTHER_BLANK in those of any list that has no words yet."""
    for slot in reversed(slots(template)):
        source = list_name(slot, lists)
        if source == name or not (slot.choices or (source in lists and lists[source].entries)):
            blank = BLANK if source == name and not slot.form else OTHER_BLANK
            article = ("a|an " if blank == BLANK else "a ") if slot.modifier in ("a", "A") else ""
            template = template[: slot.start] + article + blank + template[slot.end :]
    return template
