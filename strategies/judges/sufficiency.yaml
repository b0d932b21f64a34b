# The test is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864). The prompt is ours.
description: Answer from someone else's reasoning, without the image.
params:
  rationale: {type: str, help: A chain of thought without its final answer}
nodes:
  verdict:
    type: sample
    expect: direct
    images: []
    prompt: |
      Someone looked at an image to answer this question.
      Question: {{ question }}
      Their reasoning: {{ rationale or "(none)" }}
      You cannot see the image. Give the answer that their reasoning supports.
      {{ answer_directly }}
output: "{{ verdict }}"
