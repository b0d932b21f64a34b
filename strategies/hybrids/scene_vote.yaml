# Our pairing of `ccot` and `self_consistency` (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
# The layout of the prompt is ours.
description: Write one scene graph, then vote among n chains of thought that read it.
params:
  n: {default: 10, min: 1, help: Chains to sample}
nodes:
  scene: {type: scene_graph}
  winner:
    type: self_consistency
    n: "{{ n }}"
    question: |
      Scene graph: {{ scene }}
      {{ question }}
output: "{{ winner }}"
