# The rule is that of arXiv:2508.15260. Its window of 2048 tokens is longer than our chains, so
# the defaults are ours.
description: Sample n chains of thought, drop those with the shakiest passages, and vote by confidence.
params:
  n: {default: 10, min: 1, help: Chains to sample}
  window: {default: 64, min: 1, help: Tokens in a passage}
  share: {default: 0.5, min: 0, max: 1, help: The share of chains to keep; at least one is kept}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  scored:
    type: value
    for_each: "{{ chains | selectattr('answer') }}"
    of: {chain: "{{ item }}", score: "{{ item.token_confidences | lowest_window(window) }}"}
  kept: {type: value, of: "{{ (share * scored | length) | round | int or 1 }}"}
  best: {type: value, of: "{{ (scored | sort(attribute='score', reverse=true))[:kept] }}"}
  winner:
    type: vote
    of: "{{ best | map(attribute='chain') }}"
    weights: "{{ best | map(attribute='score') }}"
output: "{{ winner or chains[0] }}"
