"""The word lists that every project has: people, places and jobs from Faker, and the rest from words.toml."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from suites.methods.word_lists import Entry, WordList, read_list

# CheckList's names for the same lists, which people bring with them.
ALIASES = {"first_name": "name", "last_name": "surname", "profession": "job", "male": "man", "female": "woman"}
# Names that are more often read as something else, which would change a sentence's meaning.
_ALSO_WORDS = {
    *("April", "May", "June", "Autumn", "Summer", "Dawn", "Amber", "Crystal", "Faith", "Hope", "Joy", "Grace", "Rose"),
    *("Mark", "Bill", "Frank", "Chase", "Grant", "Drew", "Miles", "Max", "Ray", "Guy", "Don", "Sue", "Penny", "Misty"),
    *("Christian", "Jesus", "Angel", "Austin", "Jordan", "Chad", "Virginia", "Victoria", "Madison", "Sydney", "Troy"),
    *("Brown", "White", "Green", "Gray", "Young", "King", "Hall", "Hill", "Cook", "Baker", "Price", "Long", "Wood"),
    *("Turkey", "Georgia", "Guinea", "Jersey", "Reunion", "Charlotte", "Savannah", "Dakota", "Sherry", "Holly"),
}


@cache
def built_in_lists() -> Mapping[str, WordList]:
    written = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    lists = {name: _written_list(name, **fields) for name, fields in written.items()}
    lists = {**_people(), **_places(lists.pop("city")), **_jobs(), **lists}
    return {**lists, "number": _keeping_spares("number", "Whole numbers", [(str(n),) for n in range(2, 100)])}


def with_built_ins(own: Mapping[str, WordList]) -> dict[str, WordList]:
    """Every list that a template can name. A list of one's own hides the built-in list of that name."""
    lists = {**built_in_lists(), **own}
    return {**{alias: lists[name] for alias, name in ALIASES.items()}, **lists}


def _written_list(name: str, about: str, words: str, spare: str, forms: str = "") -> WordList:
    def read(text: str) -> WordList:
        return read_list(name, (f"# {forms}\n" if forms else "") + text.replace(";", "\n") + "\n", about)

    return replace(read(words), spare=read(spare).entries)


def _keeping_spares(name: str, about: str, entries: list[Entry], forms: tuple[str, ...] = ()) -> WordList:
    """Two entries in three fill tests, and the third is kept for training data."""
    kept = tuple(entry for position, entry in enumerate(entries) if position % 3 != 2)
    return WordList(name, kept, forms, tuple(entries[2::3]), about)


def _people() -> dict[str, WordList]:
    from faker.providers.person.en_US import Provider

    def commonest(weights: Mapping[str, float], unless: Mapping[str, object]) -> list[str]:
        names = sorted(weights, key=lambda name: -weights[name])
        return [name for name in names if name not in unless and name not in _ALSO_WORDS][:210]

    women = commonest(Provider.first_names_female, unless=Provider.first_names_male)
    men = commonest(Provider.first_names_male, unless=Provider.first_names_female)
    forms = ("name", "gender", "he", "him", "his", "other")
    couples = list(zip(women, men, strict=False))
    woman = _keeping_spares(
        "woman", "Women's first names", [(w, "women", "she", "her", "her", m) for w, m in couples], forms
    )
    man = _keeping_spares("man", "Men's first names", [(m, "men", "he", "him", "his", w) for w, m in couples], forms)
    everyone = WordList(
        "name",
        tuple(entry for couple in zip(woman.entries, man.entries, strict=True) for entry in couple),
        forms,
        woman.spare + man.spare,
        "First names, with gender, pronouns and a name of the other gender",
    )
    surnames = commonest(Provider.last_names, unless=Provider.first_names)
    surname = _keeping_spares("surname", "Surnames", [(name,) for name in surnames])
    return {"name": everyone, "woman": woman, "man": man, "surname": surname}


def _places(large_cities: WordList) -> dict[str, WordList]:
    from faker.providers.date_time import Provider

    def plain(names: list[str]) -> list[Entry]:
        # Leaves out names that take "the", and those whose accents Faker has garbled.
        simple = re.compile(r"(?!The |United )[A-Z][a-z]+(?: [A-Z][a-z]+)?(?<!Republic)(?<!Islands)")
        return [(name,) for name in sorted(set(names) - _ALSO_WORDS) if simple.fullmatch(name)]

    countries = [re.sub(r"^People's Republic of |^Republic of (?!the)", "", c.name) for c in Provider.countries]
    countries = [name for name in countries if name not in ("Bahamas", "Maldives", "Philippines", "Seychelles")]
    capitals = _keeping_spares("city", "", plain([c.capital for c in Provider.countries if c.capital not in countries]))
    city = replace(
        large_cities, entries=large_cities.entries + capitals.entries, spare=large_cities.spare + capitals.spare
    )
    return {"city": city, "country": _keeping_spares("country", "Countries", plain(countries))}


def _jobs() -> dict[str, WordList]:
    from faker.providers.job import Provider

    # Faker's titles are long ("Engineer, mining", "Mental health nurse"). The nouns that recur are the everyday jobs.
    nouns = Counter(re.split(r"[,/(]", title)[0].split()[-1].lower() for title in Provider.jobs)
    whole = {title.split(",")[0].lower() for title in Provider.jobs}
    person = re.compile(r"[a-z]{2,9}(?:er|or|ist|ant|ian|ect|eon|rse|yst|ife|medic)")
    jobs = [(noun,) for noun, _ in nouns.most_common() if noun in whole and person.fullmatch(noun)]
    everyday = [("nurse",), ("doctor",)]
    return {"job": _keeping_spares("job", "Professions", everyday + [job for job in jobs if job not in everyday])}
