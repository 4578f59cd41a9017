"""Layers that several networks use."""

import torch
from torch import Tensor, nn


class Classifier(nn.Module):
    """An encoder, which self-supervised methods pre-train, and a head."""

    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.encoder(x)
        return self.head(embedding), embedding


class Dropout(nn.Dropout):
    """Dropout that draws 16 random bits a value, which on a CPU is several times as fast."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64, device=input.device)
        draws = words.random_(-(2**63), None).view(torch.int16)[: input.numel()]
        kept = (draws >= round(self.p * 2**16) - 2**15).view(torch.uint8).to(input.dtype)
        return input * kept.mul_(1 / (1 - self.p)).view(input.shape)


def same_conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    """A convolution that keeps the length, then ReLU. An even kernel pads more at the end."""
    padding = nn.ZeroPad1d(((kernel - 1) // 2, kernel // 2))
    return nn.Sequential(padding, nn.Conv1d(inputs, outputs, kernel), nn.ReLU())


def stride_for(length: int, tokens: int) -> int:
    """The smallest stride that leaves at most `tokens` steps."""
    return -(-length // tokens)


def glorot(network: nn.Module) -> None:
    """Initialise as Keras does, for the networks that were published in it."""
    for name, parameter in network.named_parameters():
        if "weight_hh" in name:
            nn.init.orthogonal_(parameter)
        elif parameter.ndim > 1:
            nn.init.xavier_uniform_(parameter)
        elif "bias" in name:
            nn.init.zeros_(parameter)
    for layer in network.modules():
        for name, bias in layer.named_parameters() if isinstance(layer, nn.LSTM) else ():
            if name.startswith("bias_ih"):
                nn.init.ones_(bias.chunk(4)[1])  # The forget gate starts open.
