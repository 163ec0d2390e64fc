import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def model():
    """The default model's folder, which `make .venv/model` downloads."""
    folder = Path(__file__).parents[2] / ".venv/model"
    if not (folder / "onnx/model_quantized.onnx").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the model: make .venv/model")
    return str(folder)
