# The paper's baseline (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Answer directly, without thinking.
nodes:
  reply:
    type: sample
    expect: direct
    prompt: |
      {{ question }}
      {{ answer_directly }}
output: "{{ reply }}"
