# The method is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864); the default k is ours.
description: Write one chain of thought, then revise it k times.
params:
  k: {default: 3, min: 0, help: Rounds of refinement}
nodes:
  draft: {type: cot}
  revised:
    type: refine
    repeat: "{{ k }}"
    start: "{{ draft }}"
    solution: "{{ previous }}"
output: "{{ revised }}"
