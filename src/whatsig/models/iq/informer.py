"""The Informer encoder layer (Zhou et al., AAAI 2021), with ProbSparse self-attention."""

import math

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Dropout
from whatsig.params.iq import Transformer

SAMPLING_FACTOR = 5


def probsparse_attention(query: Tensor, key: Tensor, value: Tensor, random: bool) -> Tensor:
    """Attend with only the 5 ln(tokens) most selective queries; the rest get the mean value.

    All three are (N, heads, tokens, width). A query's selectivity is its largest score less its
    mean score, over as many sampled keys. They are drawn at random, or else evenly spaced, which
    makes inference repeatable.
    """
    tokens, width = query.shape[-2:]
    count = min(tokens, SAMPLING_FACTOR * math.ceil(math.log(tokens)))
    with torch.no_grad():
        sampled = (
            torch.randperm(tokens)[:count] if random else torch.arange(count) * tokens // count
        )
        scores = (key[:, :, sampled] @ query.mT).float()
        active = (scores.amax(-2) - scores.mean(-2)).topk(count, sorted=False).indices
    rows = active.unsqueeze(-1).expand(-1, -1, -1, width)
    weights = (query.gather(2, rows) @ key.mT / math.sqrt(width)).softmax(-1)
    return value.mean(2, keepdim=True).expand_as(value).scatter(2, rows, weights @ value)


class InformerLayer(nn.Module):
    """Equations 4 and 5 of the FLA-CL paper, on (N, tokens, width)."""

    def __init__(self, size: Transformer) -> None:
        super().__init__()
        self.heads = size.heads
        self.query_key_value = nn.Linear(size.width, 3 * size.width)
        self.merge = nn.Sequential(nn.Linear(size.width, size.width), Dropout(size.dropout))
        self.feedforward = nn.Sequential(
            nn.Linear(size.width, size.feedforward),
            nn.GELU(),
            Dropout(size.dropout),
            nn.Linear(size.feedforward, size.width),
            Dropout(size.dropout),
        )
        self.attention_norm = nn.LayerNorm(size.width)
        self.feedforward_norm = nn.LayerNorm(size.width)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.query_key_value(x).unflatten(-1, (3, self.heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4).contiguous()
        attended = probsparse_attention(query, key, value, random=self.training)
        x = self.attention_norm(x + self.merge(attended.transpose(1, 2).flatten(2)))
        return self.feedforward_norm(x + self.feedforward(x))
