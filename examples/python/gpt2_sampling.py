"""Samples from GPT-2 with torch's top-k and then with sortwire's, and checks that the tokens are the same."""

from collections.abc import Callable

import sortwire.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "openai-community/gpt2"
TopK = Callable[[torch.Tensor, int], tuple[torch.Tensor, torch.Tensor]]


@torch.inference_mode()
def sample(model: torch.nn.Module, prompt: torch.Tensor, topk: TopK, count: int = 20) -> torch.Tensor:
    torch.manual_seed(0)
    tokens = prompt
    for _ in range(count):
        scores, candidates = topk(model(tokens).logits[:, -1], 50)
        choices = torch.multinomial(torch.softmax(scores, dim=-1), 1)
        tokens = torch.cat([tokens, candidates.gather(-1, choices)], dim=-1)
    return tokens


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device)
    prompt = tokenizer("The quickest way to sort a list is", return_tensors="pt").input_ids.to(device)

    theirs = sample(model, prompt, torch.topk)
    ours = sample(model, prompt, sortwire.torch.topk)
    print(tokenizer.decode(ours[0]))
    if not torch.equal(ours, theirs):
        raise SystemExit(f"torch.topk gave other tokens: {tokenizer.decode(theirs[0])}")
    print("The tokens are the same as with torch.topk.")
