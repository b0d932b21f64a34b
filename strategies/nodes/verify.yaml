# The prompt is ours.
description: Give the probability that the model calls a solution correct, looking at the image.
params:
  solution: {help: "The reply to judge, which must have an answer"}
  prompt:
    type: template
    help: The prompt, which may mention solution and must ask for True or False
    default: |
      Question: {{ question }}
      Proposed solution: {{ solution }}
      Proposed answer: {{ solution.answer }}
      The proposed answer is correct. True or False? Reply with one word.
nodes:
  # "Yes" and "No" would be mistaken for answers to a yes-or-no question.
  verdict: {type: choose, prompt: "{{ prompt }}", options: ["True", "False"]}
output: "{{ verdict.probabilities['True'] }}"
