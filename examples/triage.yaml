description: Say "yes" if this is a hard question about an image, at the cost of one token.
nodes:
  hard:
    type: choose
    when: "{{ images }}"
    options: ["Yes", "No"]
    prompt: |
      Someone asks this about the image: {{ question }}
      Does it take counting, calculating or several steps of reasoning to answer? Reply Yes or No.
output: "{{ hard.answer | lower if hard else 'no' }}"
