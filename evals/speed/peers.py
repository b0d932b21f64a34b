"""Makes a script's calls with `generate` or vLLM, as a worker of the benchmark.

It imports nothing of this project, because vLLM lives in an environment of its own.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

import PIL.Image

Call = dict[str, Any]
Script = dict[str, Any]
Counts = Iterator[tuple[int, int]]  # prompt tokens and new tokens, as the peer counts them
Peer = Callable[[Script], Counts]

_MOST_ROWS = 64


def open_images(call: Call, script: Script) -> list[PIL.Image.Image]:
    images = [PIL.Image.open(path).convert("RGB") for path in call["images"]]
    for image in images if script["longest_edge"] else ():
        image.thumbnail((script["longest_edge"],) * 2)
    return images


def load_generate(job: dict[str, Any], batched: bool) -> Peer:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor = AutoProcessor.from_pretrained(job["model"], padding_side="left")
    model = AutoModelForImageTextToText.from_pretrained(
        job["model"], dtype=job["dtype"], device_map=job["device"]
    )

    def generate(calls: list[Call], script: Script) -> tuple[int, int]:
        counts = Counter((call["prompt"], *call["images"]) for call in calls)
        # Samples of one prompt are cheapest through num_return_sequences, which encodes it once.
        even = calls[0]["temperature"] and len(set(counts.values())) == 1
        copies = max(counts.values()) if even else 1
        rows = list({(c["prompt"], *c["images"]): c for c in calls}.values()) if even else calls
        inputs = processor(
            text=[call["prompt"] for call in rows],
            images=[open_images(call, script) for call in rows],
            add_special_tokens=False,
            padding=True,
            return_tensors="pt",
            **script["processor_options"],
        ).to(model.device, model.dtype)
        tokens = max(call["tokens"] for call in calls)
        sampling = {"temperature": calls[0]["temperature"], "top_p": calls[0]["top_p"], "top_k": 0}
        output = model.generate(
            **inputs,
            do_sample=bool(calls[0]["temperature"]),
            num_return_sequences=copies,
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            **(sampling if calls[0]["temperature"] else {}),
        )
        written = output.shape[1] - inputs["input_ids"].shape[1]
        kept = sum(min(written, call["tokens"]) for call in calls)
        return int(inputs["attention_mask"].sum()) * copies, kept

    def run(script: Script) -> Counts:
        size = _MOST_ROWS if batched else 1
        for waves in zip_longest(*script["lanes"]):
            calls = [call for wave in waves for call in wave or ()]
            for settings in {(call["temperature"], call["top_p"]) for call in calls}:
                alike = [call for call in calls if (call["temperature"], call["top_p"]) == settings]
                yield from (
                    generate(alike[i : i + size], script) for i in range(0, len(alike), size)
                )

    return run


def load_vllm(job: dict[str, Any]) -> Peer:
    from vllm import LLM, SamplingParams

    # On a GPU, the other contenders need room beside it.
    room = {} if job["device"] == "cpu" else {"gpu_memory_utilization": 0.4}
    limits = {"max_model_len": 8192, "limit_mm_per_prompt": {"image": 1}}
    llm = LLM(job["model"], dtype=job["dtype"], **limits, **room)

    def enqueue(wave: list[Call], script: Script) -> list[str]:
        ids = []
        for encoded, count in Counter(map(json.dumps, wave)).items():
            call = json.loads(encoded)
            n, repeats = (count, 1) if call["temperature"] else (1, count)
            prompt = {
                "prompt": call["prompt"],
                "multi_modal_data": {"image": open_images(call, script)},
                "mm_processor_kwargs": script["processor_options"],
            }
            sampling = {name: call[name] for name in ("temperature", "top_p")}
            settings = SamplingParams(n=n, max_tokens=call["tokens"], ignore_eos=True, **sampling)
            ids += llm.enqueue([prompt] * repeats, settings, use_tqdm=False)
        return [name.partition("-")[0] for name in ids]  # as results will name them

    def run(script: Script) -> Counts:
        """Each lane's next wave joins the running batch as soon as its last one has ended."""
        lanes = [list(lane) for lane in script["lanes"]]
        lane_of: dict[str, int] = {}
        while any(lanes) or lane_of:
            for number in sorted(set(range(len(lanes))) - set(lane_of.values())):
                if lanes[number]:
                    lane_of |= dict.fromkeys(enqueue(lanes[number].pop(0), script), number)
            for result in llm.llm_engine.step():
                if result.finished:
                    del lane_of[result.request_id]
                    for output in result.outputs:
                        yield len(result.prompt_token_ids), len(output.token_ids)

    return run


def main(name: str, settings: str) -> None:
    job = json.loads(settings)
    peer = load_vllm(job) if name == "vllm" else load_generate(job, batched=name == "batched")
    for script in map(json.loads, sys.stdin):
        read, written = map(sum, zip(*peer(script), strict=True))
        print("\nreply", json.dumps({"prompt_tokens": read, "tokens": written}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
