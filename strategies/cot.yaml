# The think-prompt is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Think step by step, then answer.
nodes:
  chain:
    type: sample
    prompt: |
      {{ question }}
      Think step by step.
      {{ answer_format }}
output: "{{ chain }}"
