"""MCLDNN: convolutions of I and Q, together and apart, then two LSTMs."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Classifier, Dropout, glorot, same_conv
from whatsig.models.iq.recurrent import recur


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.together = same_conv(2, 50, 8)
        self.apart = nn.Sequential(nn.ZeroPad1d((7, 0)), nn.Conv1d(2, 100, 8, groups=2), nn.ReLU())
        self.each_row = same_conv(50, 50, 8)
        self.joined = nn.Sequential(nn.Conv1d(200, 100, 5), nn.ReLU())
        self.lstm = nn.LSTM(100, 128, num_layers=2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        # A kernel two rows high, same-padded, sees (I, Q) in one row and (Q, zeros) in the other.
        lower = nn.functional.pad(x[:, 1:], (0, 0, 0, 1))
        rows = [self.together(x), self.together(lower)]
        rows += [self.each_row(row) for row in self.apart(x).chunk(2, dim=1)]
        return recur(self.lstm, self.joined(torch.cat(rows, dim=1)).mT)[:, -1]


class Mcldnn(Classifier):
    def __init__(self, length: int, classes: int) -> None:
        head = nn.Sequential()
        for _ in range(2):
            head.extend([nn.Linear(128, 128), nn.SELU(), Dropout(0.5)])
        super().__init__(Encoder(), head.append(nn.Linear(128, classes)))
        glorot(self)
