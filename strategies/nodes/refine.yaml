# The prompt is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Find the errors in a solution and write a better one, looking at the image.
params:
  solution: {help: The solution to improve}
  prompt:
    type: template
    help: The prompt, which may mention solution
    default: |
      Question: {{ question }}
      You previously wrote this solution to answer the question (which may contain mistakes):{{ solution }}
      Using the image and the provided solution, your task is to improve the solution you wrote.
      Identify errors, reuse any correct information, and write a better solution to the question.
      At the end, provide your final answer inside <answer>...</answer> tags.
      Refined Solution:
nodes:
  refined: {type: sample, prompt: "{{ prompt }}"}
output: "{{ refined }}"
