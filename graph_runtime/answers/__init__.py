"""Finding the answer that a reply states, and telling whether two answers are the same."""

from tts_graph.graph_runtime.answers.equality import same_answer
from tts_graph.graph_runtime.answers.find import extract_answer, find_answer
from tts_graph.graph_runtime.answers.found import Found, Kind
from tts_graph.graph_runtime.answers.options import without_labels

__all__ = ["Found", "Kind", "extract_answer", "find_answer", "same_answer", "without_labels"]
