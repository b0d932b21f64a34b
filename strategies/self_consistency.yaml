# The settings are the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Sample n chains of thought, and take the commonest answer.
params:
  n: {default: 10, min: 1, help: Chains to sample}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  winner: {type: vote, of: "{{ chains }}"}
# When no chain has an answer there is no winner, but there is still a reply to show.
output: "{{ winner or chains[0] }}"
