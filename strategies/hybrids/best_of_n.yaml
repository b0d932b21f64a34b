# The method is as studied in arXiv:2512.11109. The prompt of `verify` and the default are ours.
description: Sample n chains of thought, and take the one that a verifier (the role judge) rates highest.
params:
  n: {default: 8, min: 1, help: Chains to sample}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  answered: {type: value, of: "{{ chains | selectattr('answer') }}"}
  scores: {type: verify, model: judge, for_each: "{{ answered }}", solution: "{{ item }}"}
output: "{{ answered[scores | argmax] if answered else chains[0] }}"
