import json
import sys

import pytest
from ruamel.yaml import YAML

from whatsig.cluster.project import init_project
from whatsig.params.cluster import IMAGES
from whatsig.stages.code import code_hash


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A new project, with the smoke profile and the record of six pushed images."""
    init_project(folder := tmp_path / "project")
    params = YAML().load(folder / "params.yaml")
    params["profile"] = "smoke"
    YAML().dump(params, folder / "params.yaml")
    records = {
        name: {
            "id": f"sha256:{'f' * 63}{number}",
            "pushed": f"registry.example/team/{name}@sha256:{'0' * 63}{number}",
            "code_hash": code_hash(),
        }
        for number, name in enumerate(IMAGES)
    }
    (folder / "images.json").write_text(json.dumps(records))
    monkeypatch.chdir(folder)
    for name in ("components", "components.stages"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    return folder
