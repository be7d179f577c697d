"""What people call their columns. In each tuple an earlier name wins over a later one."""

import re
import unicodedata
from functools import lru_cache

# The column by which SEAL knows its own exports.
OWN_EXPORT = "seal_item"
OWN_TASK = "seal_task"
OWN_REVIEW = ("original_label", "gold_status")


def _words(names: str) -> tuple[str, ...]:
    return tuple(names.split())


TEXT = _words("""
    text texts sentence review_text comment_text full_text tweet_text content review tweet utterance message body
    document doc comment sms email post query question input inputs prompt phrase passage article abstract feedback
    narrative description headline summary title texte texto testo tekst teksti satz frase kommentar commentaire
    comentario nachricht bewertungstext текст отзыв 文本 内容 评论 句子 テキスト 本文 텍스트 문장 النص
""")
# These are the text whatever else the file holds; a `comment` or `title` may be only a remark on it.
SURE_TEXT = TEXT[: TEXT.index("body")]
TEXT_WORDS = TEXT[: TEXT.index("sms")]
NEVER_TITLE = _words("text texts sentence label labels")
PAIRS = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("question", "sentence"),
    ("question", "context"),
    ("question", "passage"),
    ("query", "passage"),
    ("query", "document"),
    ("claim", "evidence"),
)
LABEL = _words("""
    label labels gold_label gold_labels label_gold gold true_label true_labels ground_truth truth y_true actual
    actual_label expected expected_label correct_label final_label class classes target y sentiment intent emotion
    emotions polarity stance annotation etiqueta etiquette etichetta etikett klasse classe clase rotulo
    метка класс 标签 类别 ラベル 라벨
""")
SURE_LABEL = ("label", "labels")
GOLD = _words("gold gold_label gold_labels label_gold truth ground_truth true_label")
# These often stand beside the real label, as metadata.
WEAK_LABEL = _words("""
    category categories topic topics tag tags kategorie categorie categoria категория quality answer choice verdict
    judgment judgement rating stars star score type
""")
LABEL_TEXT = _words("label_text label_name label_names label_str class_name")
ITEM = _words("""
    item item_id itemid task task_id unit unit_id example_id text_id sentence_id doc_id document_id question_id
    comment_id tweet_id review_id sample_id instance_id subject_id hit_id hitid
    id uid uuid guid idx index row row_id key
""")
ITEM_ONLY = ITEM[: ITEM.index("id")]
ANNOTATOR = _words("""
    annotator annotator_id annotator_name worker worker_id workerid rater rater_id coder coder_id labeler labeler_id
    labeller labeller_id labeled_by labelled_by annotated_by completed_by judge judge_id
""")
# In a dataset these name a text's author. They mean the annotator only in a table of answers.
PERSON = _words("user user_id username person reviewer observer respondent participant contributor name email who")
EMBEDDING = _words("embedding embeddings vector vectors emb sentence_embedding")
PREDICTED = _words("prediction predictions predicted pred preds y_pred yhat y_hat suggestion")
CONFIDENCE = _words("confidence conf score probability prob proba")
NEVER_LABEL = _words("""
    split source lang language locale date time timestamp created updated year month day user author username country
    city region channel url id index version batch fold weight length count votes status notes note comments file
""")
SPLITS = _words("train training test testing dev val valid validation eval")
KNOWN = frozenset(
    (*TEXT, *LABEL, *WEAK_LABEL, *ITEM, *ANNOTATOR, *PREDICTED, *(name for pair in PAIRS for name in pair), OWN_EXPORT)
)


@lru_cache(maxsize=16384)
def fold(name: str) -> str:
    """Normalise a column's name: `Review Text`, `reviewText` and ` review-text* ` all become `review_text`."""
    plain = re.sub("[\u0300-\u0305\u0307-\u036f]", "", unicodedata.normalize("NFKD", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFC", plain))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def words(name: str) -> set[str]:
    return set(fold(name).split("_"))


def is_split(name: str) -> bool:
    return not words(name).isdisjoint(SPLITS)


def is_known(cell: str) -> bool:
    return 1 < len(cell) < 40 and fold(cell) in KNOWN


def named(columns: list[str], names: tuple[str, ...]) -> list[str]:
    """The columns that have one of the names, best first. A nested JSON field goes by its last part too."""
    ranked = [
        (nested, names.index(key), position)
        for position, column in enumerate(columns)
        for nested, key in enumerate((fold(column), fold(column.rpartition(".")[2])))
        if key in names
    ]
    return list(dict.fromkeys(columns[position] for _, _, position in sorted(ranked)))
