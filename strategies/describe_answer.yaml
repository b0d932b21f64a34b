# The method is the paper's (Sammani, Chamiti and Deligiannis, arXiv:2606.28864); this layout is ours.
description: Describe the image in detail, then answer directly.
nodes:
  caption: {type: describe}
  reply:
    type: sample
    expect: direct
    prompt: |
      Image description: {{ caption }}
      {{ question }}
      {{ answer_directly }}
output: "{{ reply }}"
