"""Top-k sampling: each sequence's next token is drawn from its k likeliest."""

import sortwire
import torch


def likeliest(logits: torch.Tensor, k: int, client: sortwire.Client) -> tuple[torch.Tensor, torch.Tensor]:
    # Logits on this process's GPU stay there. Either way, a tie goes to the lower token.
    top = sortwire.topk(logits, k) if logits.is_cuda else client.topk(logits, k)
    return top.values, top.indices


def sample(logits: torch.Tensor, k: int, temperature: float, client: sortwire.Client) -> torch.Tensor:
    scores, tokens = likeliest(logits, k, client)
    choices = torch.multinomial(torch.softmax(scores.float() / temperature, dim=-1), 1)
    return tokens.gather(-1, choices).squeeze(-1)


if __name__ == "__main__":
    logits = torch.randn(3, 50257, device="cuda" if torch.cuda.is_available() else "cpu")
    logits[[0, 1, 2], [464, 262, 13]] = 40  # Each sequence has one clear favourite.
    with sortwire.Client() as client:
        print(sample(logits, k=50, temperature=0.8, client=client).tolist())
