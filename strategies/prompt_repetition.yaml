# The think-prompt is the question itself (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Read the question twice, then answer directly.
nodes:
  reply:
    type: sample
    expect: direct
    prompt: |
      {{ question }}
      {{ question }}
      {{ answer_directly }}
output: "{{ reply }}"
