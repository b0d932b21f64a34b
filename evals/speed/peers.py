"""Makes a script's calls with `generate` or vLLM, as a worker of the benchmark.

It imports nothing of this project, because vLLM lives in an environment of its own.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import PIL.Image

Call = dict[str, Any]
Script = dict[str, Any]
# Makes one wave's calls, and gives the prompt tokens and new tokens that it counted.
Peer = Callable[[list[Call], Script], tuple[int, int]]

_WARM_UP_TOKENS = 8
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

    def wave(calls: list[Call], script: Script) -> tuple[int, int]:
        size = _MOST_ROWS if batched else 1
        counts = []
        for settings in {(call["temperature"], call["top_p"]) for call in calls}:
            alike = [call for call in calls if (call["temperature"], call["top_p"]) == settings]
            counts += [generate(alike[i : i + size], script) for i in range(0, len(alike), size)]
        return sum(read for read, _ in counts), sum(written for _, written in counts)

    return wave


def load_vllm(job: dict[str, Any]) -> Peer:
    from vllm import LLM, SamplingParams

    llm = LLM(
        job["model"], dtype=job["dtype"], max_model_len=8192, limit_mm_per_prompt={"image": 1}
    )

    def wave(calls: list[Call], script: Script) -> tuple[int, int]:
        prompts, settings = [], []
        for encoded, count in Counter(map(json.dumps, calls)).items():
            call = json.loads(encoded)
            n, repeats = (count, 1) if call["temperature"] else (1, count)
            prompt = {
                "prompt": call["prompt"],
                "multi_modal_data": {"image": open_images(call, script)},
                "mm_processor_kwargs": script["processor_options"],
            }
            sampling = {name: call[name] for name in ("temperature", "top_p")}
            prompts += [prompt] * repeats
            settings += [
                SamplingParams(n=n, max_tokens=call["tokens"], ignore_eos=True, **sampling)
            ] * repeats
        results = llm.generate(prompts, settings, use_tqdm=False)
        read = sum(len(result.prompt_token_ids) * len(result.outputs) for result in results)
        return read, sum(len(out.token_ids) for result in results for out in result.outputs)

    return wave


def main(name: str, settings: str) -> None:
    job = json.loads(settings)
    peer = load_vllm(job) if name == "vllm" else load_generate(job, batched=name == "batched")
    for script in map(json.loads, sys.stdin):
        waves = script["waves"]
        if script.get("warm_up"):
            calls = waves[0][: 1 if name == "loop" else 10]
            waves = [[call | {"tokens": _WARM_UP_TOKENS} for call in calls]]
        read, written = map(sum, zip(*(peer(wave, script) for wave in waves), strict=True))
        print("\nreply", json.dumps({"prompt_tokens": read, "tokens": written}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
