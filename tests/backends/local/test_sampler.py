"""The sampler draws from the exact nucleus."""

from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from transformers import TopKLogitsWarper, TopPLogitsWarper

from tts_graph.backends.base import Request
from tts_graph.backends.local.sampler import Order, sample

DRAWS = 20_000


def logits_of(spread):
    return torch.randn(1, 700, generator=torch.Generator().manual_seed(0)) * spread


@pytest.mark.parametrize(
    ("spread", "temperature", "top_p", "top_k"),
    [
        (2, 0.8, 0.95, None),
        (0.3, 1.0, 0.9, None),
        (0.3, 1.0, 0.02, None),
        (0.5, 1.5, 1.0, None),
        (2, 1.0, 0.8, 30),
        (1, 1.0, 1.0, 3),
    ],
)
def test_draws_follow_the_truncated_distribution(spread, temperature, top_p, top_k):
    logits = logits_of(spread)
    scores = TopKLogitsWarper(top_k or 700)(None, logits / temperature)
    expected = TopPLogitsWarper(top_p)(None, scores)[0].double().softmax(0)
    requests = [
        Request((), temperature=temperature, top_p=top_p, top_k=top_k, seed=s) for s in range(100)
    ]
    orders = [Order(0, request, place) for request in requests for place in range(DRAWS // 100)]
    counts = Counter(draw.token for draw in sample(logits, orders, ()))
    nucleus = expected.nonzero()[:, 0].tolist()
    assert set(counts) == set(nucleus)
    assert chisquare([counts[token] for token in nucleus], expected[nucleus] * DRAWS).pvalue > 1e-3


def test_each_row_has_its_own_settings():
    logits = logits_of(1)
    best = int(logits.argmax())
    orders = [
        Order(0, Request(()), 0),
        Order(0, Request((), temperature=1, top_k=1), 0),
        Order(0, Request((), temperature=1, top_p=1e-9), 0),
        Order(0, Request((), min_tokens=1), 0),
        Order(0, Request(()), 0, forced=5),
        Order(0, Request((), temperature=1, top_k=9, seed=1), 0),
        Order(0, Request((), temperature=2, seed=2), 0),
    ]
    together = sample(logits, orders, {best})
    assert together == [sample(logits, [order], {best})[0] for order in orders]
    second_best = int(logits.topk(2).indices[0, 1])
    assert [draw.token for draw in together[:5]] == [best, best, best, second_best, 5]
