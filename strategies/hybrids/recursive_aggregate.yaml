# The method and its three defaults are those of arXiv:2509.26626. The prompt is that of `aggregate`.
description: Keep n chains of thought, and each round replace every one with a merger of a few.
params:
  n: {default: 16, min: 1, help: Chains in the population}
  parents: {default: 4, min: 1, help: "Chains drawn for each merger, at most n"}
  rounds: {default: 10, min: 0, help: Rounds of merging}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  population:
    type: aggregate
    repeat: "{{ rounds }}"
    start: "{{ chains }}"
    for_each: "{{ range(n) }}"
    candidates: "{{ previous | draw([parents, n] | min) }}"
    temperature: 0.8
    top_p: 0.95
  winner: {type: vote, of: "{{ population }}"}
output: "{{ winner or population[0] }}"
