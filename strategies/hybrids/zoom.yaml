# One level of the search of arXiv:2411.16044. The prompts are ours.
description: Find the quadrant that holds the answer, then answer from the images and that close-up.
nodes:
  corners: {type: value, of: [[0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]]}
  quadrants:
    type: crop
    for_each: "{{ range(4 * images | length) }}"
    image: "{{ images[index // 4] }}"
    box: "{{ corners[index % 4] }}"
  looks:
    type: choose
    for_each: "{{ quadrants }}"
    images: "{{ item }}"
    options: [Yes, No]
    prompt: |
      Question: {{ question }}
      Do not answer it. Does this image show what the question asks about? Reply Yes or No.
  best: {type: value, when: "{{ images }}", of: "{{ looks | map(attribute='probabilities.Yes') | argmax }}"}
  reply:
    type: sample
    expect: direct
    images: "{{ images + [quadrants[best]] if images else [] }}"
    prompt: |
      {% if images %}
      The last image is a close-up of part of image {{ best // 4 + 1 }}.
      {% endif %}
      {{ question }}
      {{ answer_directly }}
output: "{{ reply }}"
