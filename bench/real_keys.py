"""Makes real keys for the GPU benchmark: a public table's, and models' for Python's own docstrings."""

import ast
import os
import re
import sysconfig
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch

from bench import flights

POSITIONS = 64
SENTENCES = 16384


def path() -> Path:
    return Path(os.environ["SORTWIRE_BUILD_DIR"], "real-keys.pt")


def sentences() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    for module in sorted(library.rglob("*.py")):
        if {"site-packages", "test", "tests"} & set(module.relative_to(library).parts):
            continue
        for node in ast.walk(ast.parse(module.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                text = " ".join((ast.get_docstring(node) or "").split())
                yield from (part for part in re.split(r"(?<=\.) ", text) if 20 < len(part) < 200)


@torch.no_grad()
def main() -> None:
    from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

    corpus = list(islice(dict.fromkeys(sentences()), SENTENCES))
    if len(corpus) < SENTENCES:
        raise SystemExit(f"this Python's library has only {len(corpus)} sentences; expected {SENTENCES}")
    name = "openai-community/gpt2"
    tokens = AutoTokenizer.from_pretrained(name)(" ".join(corpus[:20]), return_tensors="pt").input_ids
    logits = AutoModelForCausalLM.from_pretrained(name)(tokens).logits[0, -POSITIONS:].clone()

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    embeddings = []
    for first in range(0, SENTENCES, 64):
        batch = tokenizer(corpus[first : first + 64], padding=True, truncation=True, return_tensors="pt")
        pooled = (encoder(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
        embeddings.append(torch.nn.functional.normalize(pooled).half())
    # They are all small whole numbers. Flights with gaps are left out, since peers differ on NaNs.
    columns = torch.tensor(flights.read().select_dtypes("number").dropna().to_numpy("i2").T).contiguous()
    torch.save({"logits": logits, "embeddings": torch.cat(embeddings), "flights": columns}, path())


if __name__ == "__main__":
    main()
