"""The names that the language defines."""

TASK_NAMES = ("question", "stem", "choices", "images", "kind", "answer_format", "answer_directly")
LOOP_NAMES = ("item", "index", "previous", "history", "current")
CONTROL_KEYS = ("when", "for_each", "repeat", "start", "until", "keep")
ROUND_KEYS = ("start", "until", "keep")  # these need `repeat`
JINJA_WORDS = (
    *("and", "or", "not", "in", "is", "if", "else", "loop", "self", "range"),
    *("true", "false", "none", "True", "False", "None"),
)
RESERVED_WORDS = ("type", *CONTROL_KEYS, *LOOP_NAMES, *JINJA_WORDS)

REPLY_FIELDS = (
    *("text", "answer", "reasoning", "found_by"),
    *("confidence", "logprob", "token_confidences", "tokens", "truncated"),
    "probabilities",  # from `choose`
    *("votes", "agreement"),  # from `vote`
)
