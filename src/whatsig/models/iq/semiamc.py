"""SemiAMC's network: a convolution, two LSTMs and a convolution."""

from torch import Tensor, nn

from whatsig.models.iq.parts import Classifier, Dropout, glorot
from whatsig.models.iq.recurrent import recur

WIDTH = 128


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv1d(2, 32, 24), nn.ReLU())
        self.lstms = nn.ModuleList(nn.LSTM(size, WIDTH, batch_first=True) for size in (32, WIDTH))
        self.dropout = Dropout(0.3)
        self.last = nn.Sequential(nn.Conv1d(WIDTH, WIDTH, 8), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        steps = self.first(x / (x.abs().amax((1, 2), keepdim=True) + 1e-6)).mT
        for lstm in self.lstms:
            assert isinstance(lstm, nn.LSTM)
            steps = self.dropout(recur(lstm, steps))
        return self.last(steps.mT).amax(-1)


class SemiAmc(Classifier):
    encoder: Encoder

    def __init__(self, length: int, classes: int) -> None:
        head = nn.Sequential(
            Dropout(0.3), nn.Linear(WIDTH, 128), nn.SELU(), Dropout(0.3), nn.Linear(128, classes)
        )
        super().__init__(Encoder(), head)
        glorot(self)
