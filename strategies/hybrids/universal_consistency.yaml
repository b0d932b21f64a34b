# The method is that of arXiv:2311.17311. The prompt is ours, as is scoring the numbers.
description: Sample n chains of thought, and let the model pick the most consistent.
params:
  n: {default: 8, min: 1, help: Chains to sample}
nodes:
  chains:
    type: cot
    for_each: "{{ range(n) }}"
    temperature: 0.8
    top_p: 0.95
  answered: {type: value, of: "{{ chains | selectattr('answer') }}"}
  pick:
    type: choose
    when: "{{ answered }}"
    options: "{{ range(1, answered | length + 1) }}"
    prompt: |
      Question: {{ question }}
      {% for chain in answered %}
      Solution {{ loop.index }}: {{ chain }}
      Its answer: {{ chain.answer }}

      {% endfor %}
      Which solution agrees best with the majority? Reply only with the number of that solution.
output: "{{ answered[pick.answer | int - 1] if pick else chains[0] }}"
