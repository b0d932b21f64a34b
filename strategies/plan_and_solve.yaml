# The think-prompt is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Devise a plan, then carry it out step by step.
nodes:
  chain:
    type: sample
    prompt: |
      {{ question }}
      First understand the question and devise a plan to solve the question.
      Then, carry out the plan and solve the question step by step.
      {{ answer_format }}
output: "{{ chain }}"
