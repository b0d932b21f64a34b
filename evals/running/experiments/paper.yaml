# The study of Sammani, Chamiti and Deligiannis (arXiv:2606.28864).
# A model that does not fit one GPU needs --device auto, and with --workers also --gpus-per-worker.
description: Ten strategies on thirteen models and six benchmarks, at 1024 and 300 tokens.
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
data: [mmstar, realworldqa, hallusionbench, wemath, logicvista, aokvqa]
max_tokens: [1024, 300]
models:
  - Qwen/Qwen3-VL-2B-Instruct
  - Qwen/Qwen3-VL-4B-Instruct
  - Qwen/Qwen3-VL-8B-Instruct
  - Qwen/Qwen3-VL-32B-Instruct
  - Qwen/Qwen2.5-VL-7B-Instruct
  - Qwen/Qwen2.5-VL-32B-Instruct
  - Qwen/Qwen2.5-VL-72B-Instruct
  - OpenGVLab/InternVL3_5-2B-HF
  - OpenGVLab/InternVL3_5-4B-HF
  - OpenGVLab/InternVL3_5-8B-HF
  - OpenGVLab/InternVL3_5-38B-HF
  - allenai/Molmo2-4B
  - allenai/Molmo2-8B
