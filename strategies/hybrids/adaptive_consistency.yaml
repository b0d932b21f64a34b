# The stopping rule is that of arXiv:2305.11860. Drawing in waves is ours.
description: Sample chains of thought until the vote is settled, and at most n.
params:
  n: {default: 10, min: 1, help: The most chains to sample}
  sure: {default: 0.95, min: 0.6, max: 1, help: Stop when the leader is this likely to be the true one}
nodes:
  # A vote is settled when its lead_probability reaches `sure` (at 4-0, 6-1 or 8-2 for 0.95), or
  # when the chains left cannot catch the leader. Each wave is the fewest chains that could do it.
  waves:
    type: cot
    temperature: 0.8
    top_p: 0.95
    for_each: "{{ range(history | votes_to_settle(sure, n)) }}"
    repeat: "{{ n }}"
    until: "{{ history | votes_to_settle(sure, n) == 0 }}"
    keep: all
  winner: {type: vote, of: "{{ waves | flatten }}"}
output: "{{ winner or waves[0][0] }}"
