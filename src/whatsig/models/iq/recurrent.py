"""Running an LSTM or a GRU so that it exports quickly."""

import torch
from torch import Tensor, nn

ONNX_GATE_ORDER = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}


def recur(layer: nn.LSTM | nn.GRU, steps: Tensor) -> Tensor:
    """Run a batch-first recurrent layer over (N, steps, features) and return every output.

    The exporter would trace each step, which takes minutes for long frames, so it is handed
    ONNX's own operator instead.
    """
    if not torch.onnx.is_in_onnx_export():
        return layer(steps)[0]
    steps = steps.transpose(0, 1)
    for depth in range(layer.num_layers):
        steps = _onnx_layer(layer, depth, steps)
    return steps.transpose(0, 1)


def _onnx_layer(layer: nn.LSTM | nn.GRU, depth: int, steps: Tensor) -> Tensor:
    order, suffixes = ONNX_GATE_ORDER[layer.mode], ["", "_reverse"][: 1 + layer.bidirectional]

    def weights(name: str) -> Tensor:
        gates = [getattr(layer, f"{name}_l{depth}{end}").chunk(len(order)) for end in suffixes]
        return torch.stack([torch.cat([each[gate] for gate in order]) for each in gates])

    biases = torch.cat([weights("bias_ih"), weights("bias_hh")], dim=1)
    attributes: dict[str, int | str] = {
        "hidden_size": layer.hidden_size,
        "direction": "bidirectional" if layer.bidirectional else "forward",
    }
    if layer.mode == "GRU":
        attributes["linear_before_reset"] = 1
    outputs = torch.onnx.ops.symbolic(
        layer.mode,
        [steps, weights("weight_ih"), weights("weight_hh"), biases],
        {**attributes},
        dtype=steps.dtype,
        shape=(steps.shape[0], len(suffixes), steps.shape[1], layer.hidden_size),
    )
    return outputs.transpose(1, 2).flatten(2)
