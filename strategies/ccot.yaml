# The method is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864); this layout is ours.
description: Write a scene graph for the question, then answer directly.
nodes:
  scene: {type: scene_graph}
  reply:
    type: sample
    expect: direct
    prompt: |
      Scene graph: {{ scene }}
      {{ question }}
      {{ answer_directly }}
output: "{{ reply }}"
