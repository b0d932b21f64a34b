"""Users' own data, and any VLMEvalKit file."""

from typing import ClassVar

from tts_graph.evals.benchmarks.base import COLUMNS, Benchmark, Question, question_text
from tts_graph.evals.data.exported import as_kind
from tts_graph.evals.data.options import (
    ON_LINES,
    Choices,
    gold_letters,
    labels_in,
    letter_at,
    letter_of_text,
    lettered,
    read_choices,
    split_question,
)
from tts_graph.evals.data.records import (
    Columns,
    Fields,
    RowError,
    column_key,
    loose_spelling,
    without_point,
)

_YES_NO = {"yes": "yes", "true": "yes", "1": "yes", "no": "no", "false": "no", "0": "no"}


class Custom(Benchmark):
    name = "custom"
    title = "Custom data"
    category_fields: ClassVar[tuple[str, ...]] = ("category", "l2_category")
    columns: ClassVar[Columns] = {
        **COLUMNS,
        "question": ("question", "query", "prompt"),
        "image": (
            *COLUMNS["image"],
            "image_file",
            "img",
            "picture",
            "photo",
            "file_name",
            "filename",
        ),
        "answer": (
            "gold",
            "correct_answer",
            "ground_truth",
            "gt_answer",
            "answer",
            "answers",
            "label",
            "target",
        ),
        "answer_index": ("answer_index", "answer_idx", "correct_choice_idx"),
        "answer_letter": (),
        "answer_text": (),
        "kind": ("kind",),
    }

    def question(self, fields: Fields) -> Question:
        stem, choices = question_text(fields), read_choices(fields)
        kind = as_kind(column_key(name)) if (name := fields.text("kind")) else None
        if choices is None and kind not in ("open", "yes_no"):
            stem, choices = _split_if_lettered(
                stem, fields.text("answer") if _is_scalar(fields) else ""
            )
        if kind == "yes_no":
            return Question(stem, None, kind, yes_or_no(fields.text("answer")))
        if kind == "open" or not (kind or choices or fields.has("answer_index")):
            golds = _open_golds(fields)
            return Question(stem, None, "open", golds[0] if golds else None, tuple(golds[1:]))
        gold = _choice_gold(fields, choices)
        several = gold is not None and len(gold) > 1
        if several and kind == "choice":
            raise RowError(f"the answer is {gold}, but the kind is choice; use multi_choice")
        kind = kind or ("multi_choice" if several else "choice")
        return Question(stem, choices, kind, gold, _same_text(gold, choices))


def yes_or_no(gold: str) -> str | None:
    if not gold:
        return None
    if (word := loose_spelling(without_point(gold))) not in _YES_NO:
        raise RowError(f"the answer {gold[:80]!r} is neither yes nor no")
    return _YES_NO[word]


def _split_if_lettered(stem: str, gold: str) -> tuple[str, Choices | None]:
    """Lettered lines are options, unless the gold shows them to be a mere list."""
    head, choices = split_question(stem, ON_LINES)
    if choices and (not gold or labels_in(gold) or gold in choices):
        return head, choices
    return stem, None


def _is_scalar(fields: Fields) -> bool:
    return not isinstance(fields.value("answer"), list)


def _open_golds(fields: Fields) -> list[str]:
    """A list gives several acceptable answers, but the text "[0, 1]" is one: an interval."""
    field = next(filter(fields.has, ("answer_letter", "answer_text")), "answer")
    value = fields.value(field)
    if isinstance(value, bool):
        return ["yes", "true"] if value else ["no", "false"]
    if isinstance(value, str) and not value.lstrip().startswith(("['", '["')):
        return [text] if (text := fields.text(field)) else []
    return list(dict.fromkeys(fields.texts(field)))


def _choice_gold(fields: Fields, choices: Choices | None) -> str | None:
    if index := fields.text("answer_index"):
        return gold_letters(letter_at(index, choices), choices)
    if letters := fields.text("answer_letter"):
        return gold_letters(letters, choices)
    if text := fields.text("answer_text"):
        return letter_of_text(text, choices)
    whole = _is_scalar(fields) and fields.text("answer") in (choices or ())
    golds = [fields.text("answer")] if whole else fields.texts("answer")
    if fields.has("choices"):  # With a column for each option, a letter names its column.
        _refuse_ambiguous(golds, lettered(choices))
    letters = " ".join(gold_letters(gold, choices) for gold in golds if gold)
    return ", ".join(labels_in(letters)) or None


def _refuse_ambiguous(golds: list[str], options: dict[str, str]) -> None:
    for gold in golds:
        if gold in options.values() and options.get(gold.upper(), gold) != gold:
            raise RowError(
                f"the answer {gold!r} is one option's letter and another's text; say which with "
                "--column answer_letter=NAME or --column answer_text=NAME"
            )


def _same_text(gold: str | None, choices: Choices | None) -> tuple[str, ...]:
    """An option that repeats the right one is right too."""
    options = lettered(choices)
    if gold not in options:
        return ()
    return tuple(other for other in options if other != gold and options[other] == options[gold])
