description: Sample chains of forced lengths, so that every engine does the same work.
params:
  samples: {default: 10, min: 1}
  tokens: {default: 128, min: 1, help: The length of the first chain}
  fewer: {default: 0, min: 0, help: How much shorter each chain is than the one before}
nodes:
  chains:
    type: sample
    for_each: "{{ range(samples) }}"
    temperature: 0.8
    top_p: 0.95
    min_tokens: "{{ tokens - fewer * index }}"
    max_tokens: "{{ tokens - fewer * index }}"
    expect: text
    prompt: |
      {{ question }}
      Think step by step.
output: "{{ chains[0] }}"
