"""Routes tokens to experts. Each expert's tokens lie together, in the same order on every run."""

import sortwire
import torch

EXPERTS, CHOICES = 4, 2
scores = torch.tensor(
    [[0.1, 2.0, 0.3, 1.0], [1.5, 0.2, 0.1, 0.9], [0.2, 0.8, 0.1, 1.7]],
    device="cuda" if torch.cuda.is_available() else "cpu",
)

# Neither call waits for the GPU, so a CUDA graph can hold both.
best, experts = sortwire.topk(scores, CHOICES)
_, offsets, choices = sortwire.group(experts.reshape(-1), count=EXPERTS)
tokens, weights = choices // CHOICES, best.softmax(-1).reshape(-1)[choices]

for expert in range(EXPERTS):
    own = slice(offsets[expert], offsets[expert + 1])
    print(f"expert {expert}: tokens {tokens[own].tolist()}, weight {weights[own].sum():.2f}")
