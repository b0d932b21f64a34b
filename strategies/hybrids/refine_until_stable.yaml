# `self_refine` (Sammani, Chamiti and Deligiannis, arXiv:2606.28864) with a stopping rule of ours.
description: Revise a chain of thought until a revision keeps its answer, at most k times.
params:
  k: {default: 3, min: 0, help: The most rounds of refinement}
nodes:
  draft: {type: cot}
  revised:
    type: refine
    repeat: "{{ k }}"
    start: "{{ draft }}"
    solution: "{{ previous }}"
    # As in a vote, 0.5 agrees with 1/2, and a reply without an answer agrees with nothing.
    until: "{{ [previous, current] | lead == 2 }}"
output: "{{ revised }}"
