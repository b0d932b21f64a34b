# The test is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864). The prompt is ours.
description: Answer from the start of someone else's reasoning, unless it does not yet tell.
params:
  rationale: {type: str, help: The start of a chain of thought}
nodes:
  enough:
    type: baseline
    images: []
    choices: []
    kind: yes_no
    question: |
      Someone looked at an image to answer this question.
      Question: {{ question }}
      Their reasoning: {{ rationale }}
      You cannot see the image. Does their reasoning so far say enough to answer the question?
  verdict:
    type: sufficiency.yaml
    when: "{{ enough.answer == 'yes' }}"
    rationale: "{{ rationale }}"
output: "{{ verdict }}"
