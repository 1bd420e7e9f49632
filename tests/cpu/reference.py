"""Prints reference.json: what Hugging Face's transformers gives for the inputs of these tests.

It needs torch and transformers. Run the tests first, since they make the tiny models:

    python tests/cpu/reference.py target/tmp > tests/cpu/reference.json
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
WHISPER = "openai/whisper-tiny"
PROMPTS = [
    "Why is the sky blue?",
    "What is the capital of France?",
    "Write a Python function that adds two numbers.",
    "Repeat this exactly: 你好, café 🙂",
]


def rounded(values: Any) -> list[float]:
    return [round(float(value), 5) for value in values]


def tiny(folder: Path) -> dict[str, Any]:
    prompt = "The quick brown fox jumps over the lazy dog."
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32
    )
    logits = model(torch.tensor([list(prompt.encode())])).logits
    return {"prompt": prompt, "logits": rounded(logits[0, -1, :8])}


def answer(model: Any, decoder: Any, inputs: Any, tokens: int) -> dict[str, Any]:
    length = inputs["input_ids"].shape[1]
    output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
    text = decoder.decode(output[0, length:], skip_special_tokens=True)
    return {"prompt_tokens": length, "text": text}


def llm() -> list[dict[str, Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(LLM)
    model = transformers.AutoModelForCausalLM.from_pretrained(LLM, dtype=torch.float32)
    cases = []
    for prompt in PROMPTS:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            return_tensors="pt",
            return_dict=True,
        )
        cases.append({"prompt": prompt, **answer(model, tokenizer, inputs, 32)})
    return cases


def vlm() -> dict[str, Any]:
    y, x = np.mgrid[:512, :512]
    pixels = np.full((512, 512, 3), 255, np.uint8)
    pixels[(x - 200) ** 2 + (y - 300) ** 2 < 150**2] = (220, 0, 0)
    prompt = "Describe the picture."
    parts = [{"type": "image"}, {"type": "text", "text": prompt}]

    # The picture is one tile, which the model's processor would spell and scale in this way.
    tokenizer = transformers.AutoTokenizer.from_pretrained(VLM)
    text = tokenizer.apply_chat_template(
        [{"role": "user", "content": parts}], add_generation_prompt=True, tokenize=False
    )
    edge = "<fake_token_around_image>"
    text = text.replace("<image>", edge + "<global-img>" + "<image>" * 64 + edge)
    inputs = tokenizer(text, add_special_tokens=False, return_tensors="pt")
    channels = torch.from_numpy(pixels).permute(2, 0, 1)
    inputs["pixel_values"] = (channels / 127.5 - 1)[None, None]
    model = transformers.AutoModelForImageTextToText.from_pretrained(
        VLM, dtype=torch.float32
    )
    return {"prompt": prompt, **answer(model, tokenizer, inputs, 24)}


def whisper() -> dict[str, Any]:
    time = np.arange(160_000) / 16_000
    samples = 0.5 * np.sin(2 * np.pi * (200 + 350 * time) * time)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=10)
    bands = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features

    # The device's encoder has a third of the usual positions.
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    encoder = model.model.encoder
    encoder.config.max_source_positions = 500
    positions = encoder.embed_positions.weight[:500]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    logits = model(
        bands, decoder_input_ids=torch.tensor([[50258, 50259, 50359]])
    ).logits
    return {
        "frame_sums": rounded(bands[0].sum(0)[[0, 1, 500, 999]]),
        "logits": rounded(logits[0, -1, 50364:50372]),
    }


def main() -> None:
    torch.set_grad_enabled(False)
    folder = Path(sys.argv[1])
    results = {
        "transformers": transformers.__version__,
        "tiny": {name: tiny(folder / name) for name in ["llama", "qwen2", "qwen3"]},
        "llm": llm(),
        "vlm": vlm(),
        "whisper": whisper(),
    }
    print(json.dumps(results, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
