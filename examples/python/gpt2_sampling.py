"""Continues a text with GPT-2 for three requests, whose tokens do not depend on the rest of the batch."""

import sortwire
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL, STEPS = "openai-community/gpt2", 16
device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL).to(device).requires_grad_(False)

# Each request has its own settings, and its own seed for a random number at each step.
temperature = torch.tensor([0.0, 0.7, 1.0], device=device)
top_p = torch.tensor([1.0, 0.9, 0.8], device=device)
seeded = [torch.Generator().manual_seed(seed) for seed in (1, 2, 3)]
uniform = torch.stack([torch.rand(STEPS, generator=each) for each in seeded]).to(device)
tokens = tokenizer(["The quickest way to sort a list is"] * 3, return_tensors="pt").input_ids.to(device)


def draw(logits: torch.Tensor, step: int, batch: list[int]) -> sortwire.Sample:
    return sortwire.sample(logits[batch], uniform[batch, step], temperature[batch], top_p=top_p[batch])


for step in range(STEPS):
    logits = model(tokens).logits[:, -1]
    drawn = draw(logits, step, [0, 1, 2]).indices
    # Given the same logits, a request draws the same token alone, in another order, or in a crowd.
    for batch in ([0], [1], [2], [2, 1, 0], [1, 2] * 50):
        if not torch.equal(draw(logits, step, batch).indices, drawn[batch]):
            raise SystemExit(f"At step {step}, the batch {batch} drew other tokens.")
    tokens = torch.cat([tokens, drawn[:, None]], dim=-1)

for text in tokenizer.batch_decode(tokens):
    print(repr(text))
print("Every batch drew the same tokens.")
