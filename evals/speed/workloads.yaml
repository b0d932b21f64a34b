# Without `image_size` the model's own is used. A strategy is a bundled name, or a file beside this.
chain: {strategies: [chains.yaml], params: {samples: 1}, image_size: 512}
vote: {strategies: [chains.yaml], image_size: 512}
votes: {strategies: [chains.yaml], interface: batch, questions: 4, image_size: 512}
long: {strategies: [chains.yaml], params: {tokens: 384}, image_size: 2048}
uneven:
  strategies: [chains.yaml]
  interface: batch
  questions: 2
  params: {tokens: 250, fewer: 25}
  image_size: 512
odd:
  strategies: [chains.yaml]
  interface: batch
  questions: 3
  params: {samples: 7, tokens: 77}
  image_size: 1024
self_refine: {strategies: [self_refine], params: {k: 3}}
ccot: {strategies: [ccot]}
one_off: {strategies: [self_refine], params: {k: 3}, interface: run, image_size: 512}
study:
  strategies:
    - baseline
    - cot
    - structured_cot
    - plan_and_solve
    - self_consistency
    - self_aggregate
    - self_refine
    - describe_answer
    - ccot
    - prompt_repetition
  interface: eval
  questions: 8
  budgets: [1024, 300]
  prefill: Let's think step by step. First,
  image_size: 512
