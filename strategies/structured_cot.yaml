# The think-prompt is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864).
description: Decompose the question, gather information, reason, and summarise.
nodes:
  chain:
    type: sample
    prompt: |
      {{ question }}
      1. Understand the question and break it down into independent concepts and components.
      2. Then outline relevant information for each.
      3. Apply logical reasoning to derive conclusions from the information and provide a step-by-step articulation of your reasoning process.
      4. Summarize the main points that are relevant to answering the question.
      {{ answer_format }}
output: "{{ chain }}"
