description: Say "yes" if this question about an image takes counting or calculating.
nodes:
  hard:
    type: choose
    when: "{{ images }}"
    images: []  # the words are enough, so this costs one token of a short prompt
    options: ["Yes", "No"]
    prompt: |
      Question: "{{ question }}"
      Is the answer to this question a number? Reply Yes or No.
output: "{{ hard.answer | lower if hard else 'no' }}"
