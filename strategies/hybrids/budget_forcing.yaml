# The method is that of arXiv:2501.19393. The default k is ours.
description: Each time the model stops, take back its answer and continue its turn with "Wait".
params:
  k: {default: 2, min: 0, help: Times to make it go on}
nodes:
  draft: {type: cot}
  longer:
    type: cot
    repeat: "{{ k }}"
    start: "{{ draft }}"
    # No earlier tag may stay, or it would pass for the answer of a round that states none.
    prefill: "{{ (previous.reasoning.split('<answer>')[0] ~ '\n\nWait') | trim }}"
    # A chain that the budget cut off did not stop, so it is not made to go on.
    when: "{{ not draft.truncated }}"
    until: "{{ current.truncated }}"
output: "{{ longer or draft }}"
