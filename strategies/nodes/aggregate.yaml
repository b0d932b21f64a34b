# The prompt is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
# The layout of the candidates is ours.
description: Merge several solutions into one, looking at the image.
params:
  candidates: {type: list, help: The solutions to merge}
  prompt:
    type: template
    help: The prompt, which may mention candidates
    default: |
      Question: {{ question }}
      You will read multiple solutions (may be redundant or wrong):
      {% for candidate in candidates %}
      Solution {{ loop.index }}:
      {{ candidate }}

      {% endfor %}
      Using the image, review the solutions and analyze their consistency and correctness. Then combine the useful and correct ideas, think and reason about them, and produce a final correct solution to the question with step-by-step reasoning.
      At the end, provide your final answer inside <answer>...</answer> tags.
nodes:
  merged: {type: sample, prompt: "{{ prompt }}"}
output: "{{ merged }}"
