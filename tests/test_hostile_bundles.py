"""A bundle from a stranger runs no code and reads no other file, and nothing reports on its use."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from whatsig.bundle import Bundle, Card
from whatsig.errors import WhatsigError


def write(folder, *nodes, constants=()):
    """A model of frames whose eight scores are the bytes `w`, as some nodes or constants give."""
    shapes = {"input": ["n", 2, 32], "scores": [1, 8], "embedding": ["n", 64]}
    ends = [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]
    rest = [
        helper.make_node("Cast", ["w"], ["scores"], to=1),
        helper.make_node("Flatten", ["input"], ["embedding"]),
    ]
    graph = helper.make_graph([*nodes, *rest], "hostile", ends[:1], ends[1:], constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.contrib", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    Card("frames", list("abcdefgh"), {"frame_length": 32}).write(folder)
    return folder


@pytest.fixture
def harmless(tmp_path):
    weights = onnx.numpy_helper.from_array(np.zeros((1, 8), np.uint8), "w")
    return write(tmp_path / "harmless", constants=[weights])


@pytest.mark.parametrize("place", ["secret", "../secret", "model/../secret", "{folder}/secret"])
@pytest.mark.parametrize("as_node", [False, True])
def test_weights_cannot_be_another_file(tmp_path, monkeypatch, place, as_node):
    monkeypatch.chdir(tmp_path)
    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[1, 8], data_location=1)
    tensor.external_data.add(key="location", value=place.format(folder=tmp_path))
    if as_node:
        write(tmp_path / "model", helper.make_node("Constant", [], ["w"], value=tensor))
    else:
        write(tmp_path / "model", constants=[tensor])
    for folder in (tmp_path, tmp_path / "model"):
        (folder / "secret").write_text("hunter22")
    with pytest.raises(WhatsigError, match=r"not a model bundle.*[Ee]xternal data"):
        Bundle(tmp_path / "model")


def test_an_operator_cannot_bring_code(tmp_path):
    node = helper.make_node("PyOp", ["input"], ["w"], domain="ai.onnx.contrib", module="os")
    with pytest.raises(WhatsigError, match="not a registered function/op"):
        Bundle(write(tmp_path, node))


def test_onnx_runtime_keeps_no_device_id_and_no_events_to_upload(harmless, tmp_path):
    (home := tmp_path / "home").mkdir()
    np.save(tmp_path / "x.npy", np.ones((1, 2, 32)))
    env = {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    command = [sys.executable, "-m", "whatsig", "predict", harmless, tmp_path / "x.npy"]
    subprocess.run(command, env=env, check=True)
    assert not [*home.rglob("*")]
