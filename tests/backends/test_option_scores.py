import math

import pytest

from tts_graph.backends.remote.scoring import continuation_logprobs


def test_an_option_does_not_count_the_options_that_go_on_from_it():
    prompt, one, zero = [("p", -1.0)], ("1", math.log(0.8)), ("0", math.log(0.5))
    continued = [
        [*prompt, one],
        [*prompt, one, zero],
        [*prompt, one, zero, zero],
        [*prompt, ("2", math.log(0.1))],
    ]
    shares = [math.exp(logprob) for logprob in continuation_logprobs(prompt, continued)]
    assert shares == pytest.approx([0.4, 0.2, 0.2, 0.1])
