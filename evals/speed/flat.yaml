description: Calls made as one node's samples.
params:
  samples: {default: 10, min: 1}
nodes:
  chains: {type: sample, n: "{{ samples }}", temperature: 0.8, prompt: "{{ question }}"}
output: "{{ chains[0] }}"
