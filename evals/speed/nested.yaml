description: Calls made one to a strategy, inside a loop inside a loop.
params:
  samples: {default: 10, min: 2}
nodes:
  rounds:
    type: cot
    repeat: 2
    for_each: "{{ range(samples // 2) }}"
    temperature: 0.8
output: "{{ rounds[0] }}"
