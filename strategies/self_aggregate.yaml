# The settings are the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Sample n chains of thought, then merge them into one.
params:
  n: {default: 4, min: 1, help: Chains to sample}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  merged: {type: aggregate, candidates: "{{ chains }}"}
output: "{{ merged }}"
