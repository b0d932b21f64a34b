# A strategy is a graph of nodes. A node waits for the nodes that its {{ templates }} mention.
description: Note what matters in the image, then vote over n chains of thought.

# Each param is a name in templates, and a flag of `tts-graph run`, such as --n 5.
params:
  n: {default: 3, min: 1, help: Chains to sample}

nodes:
  # A `sample` asks the model, which sees the task's images and then the prompt.
  notes:
    type: sample
    expect: text  # no answer is wanted yet
    prompt: |
      {{ question }}
      Do not answer yet. List what you see in the image that bears on this question.

  # With `n`, the value is a list of replies. `answer_format` asks for <answer> tags.
  chains:
    type: sample
    n: "{{ n }}"  # a value that starts with a template needs quotes
    temperature: 0.8
    prompt: |
      Notes on the image: {{ notes }}
      {{ question }}
      Think step by step.
      {{ answer_format }}

  # A type can also be a strategy from `tts-graph list`, or another file, as in `type: mine.yaml`.
  # Any node can be skipped with `when`, and looped with `for_each` or `repeat`.
  winner: {type: vote, of: "{{ chains }}"}

# When no chain has an answer there is no winner, but there is still a reply to show.
output: "{{ winner or chains[0] }}"
