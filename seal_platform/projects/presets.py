"""Ready-made label schemas."""

from dataclasses import dataclass

from seal_platform.projects.models import Mode


@dataclass(frozen=True)
class Preset:
    title: str
    mode: str
    # Name, coarser group, description.
    labels: tuple[tuple[str, str, str], ...]
    ordered: bool = False


# In GoEmotions' own order, so that its label ids are positions here. The groups are its mapping to Ekman's six.
GOEMOTIONS = (
    ("admiration", "joy", "Thinks highly of someone or something."),
    ("amusement", "joy", "Finds it funny."),
    ("anger", "anger", "Furious or hostile."),
    ("annoyance", "anger", "Irritated, short of real anger."),
    ("approval", "joy", "Agrees, or says that it is right."),
    ("caring", "joy", "Shows warmth or concern for someone."),
    ("confusion", "surprise", "Does not understand."),
    ("curiosity", "surprise", "Wants to know more."),
    ("desire", "joy", "Wants or wishes for something."),
    ("disappointment", "sadness", "Hoped for better."),
    ("disapproval", "anger", "Disagrees, or says that it is wrong."),
    ("disgust", "disgust", "Is repelled or sickened."),
    ("embarrassment", "sadness", "Feels awkward or ashamed in front of others."),
    ("excitement", "joy", "Eager and full of energy."),
    ("fear", "fear", "Scared of a danger."),
    ("gratitude", "joy", "Gives thanks."),
    ("grief", "sadness", "Mourns a loss."),
    ("joy", "joy", "Happy or delighted."),
    ("love", "joy", "Feels deep affection."),
    ("nervousness", "fear", "Uneasy about what is coming."),
    ("optimism", "joy", "Expects things to go well."),
    ("pride", "joy", "Pleased with what they, or their own, achieved."),
    ("realization", "surprise", "Has just understood or noticed something."),
    ("relief", "joy", "A worry has passed."),
    ("remorse", "sadness", "Sorry for what they did."),
    ("sadness", "sadness", "Unhappy or low."),
    ("surprise", "surprise", "Did not see it coming."),
    ("neutral", "neutral", "Shows no particular emotion."),
)
_NEGATIVE = ("negative", "", "On balance, the writer is unhappy with it.")
_NEUTRAL = ("neutral", "", "The writer gives no opinion, or an even one.")
_POSITIVE = ("positive", "", "On balance, the writer is happy with it.")

PRESETS = {
    "sentiment": Preset("Sentiment: negative, positive", Mode.SINGLE, (_NEGATIVE, _POSITIVE)),
    "sentiment3": Preset("Sentiment with neutral", Mode.SINGLE, (_NEGATIVE, _NEUTRAL, _POSITIVE), ordered=True),
    "goemotions": Preset("GoEmotions: 28 emotions", Mode.ANY, GOEMOTIONS),
}
