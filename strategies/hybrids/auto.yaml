# The rule is ours, from the finding that thinking helps reasoning and harms perception
# (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Answer directly; if unsure, think; if still unsure, vote.
params:
  sure: {default: 0.9, min: 0, max: 1, help: The confidence at which an answer stands}
  n: {default: 10, min: 1, help: The most chains in the vote}
nodes:
  glance: {type: baseline}
  chain: {type: cot, when: "{{ glance.confidence < sure }}"}
  winner:
    type: adaptive_consistency
    n: "{{ n }}"
    # A chain tends to be sure of whatever it has argued, so it must also agree with the glance.
    when: "{{ chain and (chain.confidence < sure or [glance, chain] | lead < 2) }}"
output: "{{ [winner, chain] | select | selectattr('answer') | first | default(glance) }}"
