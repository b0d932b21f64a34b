# The prompt is ours, written from the paper's account (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Write a JSON scene graph of what bears on the question.
params:
  prompt:
    type: template
    help: The prompt that asks for the scene graph
    default: |
      {{ question }}
      Do not answer yet. Write a scene graph of the image in JSON, with the objects that bear on this question, their attributes, and the relations between them.
nodes:
  scene: {type: sample, expect: text, prompt: "{{ prompt }}"}
output: "{{ scene }}"
