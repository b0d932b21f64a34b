"""A-OKVQA, in its multiple-choice setting."""

from tts_graph.evals.benchmarks.custom import Custom
from tts_graph.evals.data.hub import HubSource


class AOkvqa(Custom):
    """Its columns need no rules of their own, and its scorer too compares the options' text."""

    name = "aokvqa"
    title = "A-OKVQA"
    hub = HubSource("HuggingFaceM4/A-OKVQA", ("validation",))
    size = 1145
