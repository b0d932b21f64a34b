# The prompt is ours, written from the paper's account (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Caption the image in detail, without seeing the question.
params:
  prompt:
    type: template
    help: The prompt that asks for the caption
    default: Describe the image in full detail, including the objects present and how they interact.
nodes:
  caption: {type: sample, expect: text, prompt: "{{ prompt }}"}
output: "{{ caption }}"
