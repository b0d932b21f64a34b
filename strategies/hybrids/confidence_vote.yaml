# The rule is that of arXiv:2502.06233. The prompt of `verify` and the defaults are ours.
description: Sample n chains of thought, and weigh each vote by the model's belief in its chain.
params:
  n: {default: 10, min: 1, help: Chains to sample}
  softness: {default: 0.2, min: 0.001, help: "The softmax's temperature; a high one gives a plain vote"}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  answered: {type: value, of: "{{ chains | selectattr('answer') }}"}
  beliefs: {type: verify, for_each: "{{ answered }}", solution: "{{ item }}"}
  winner: {type: vote, of: "{{ answered }}", weights: "{{ beliefs | softmax(softness) }}"}
output: "{{ winner or chains[0] }}"
