"""`tinygrad-lab run` and `as_torch`, each in a process of its own, since they cannot be undone."""

import subprocess
import sys
from pathlib import Path

import pytest

from tinygrad_lab.cli import main

IMPORTS = """
import importlib.util, pickle, sys
import torch, torch.nn as nn, torch.nn.functional as F, torch.utils.data, torch.optim.lr_scheduler
import torch.distributions as D, torch.nn.init, torch.linalg, torch.autograd.functional
from torch import *
from torch import Tensor, optim
from torch.autograd import Function, Variable
from torch.distributions.categorical import Categorical
from torch.distributions.kl import kl_divergence
from torch.nn import functional
from torch.nn.modules.loss import MSELoss
from torch.nn.parameter import Parameter
from torch.nn.utils.rnn import pad_sequence
from torch.optim.optimizer import Optimizer
from torch.utils.data.dataloader import DataLoader
from torch.utils.data.sampler import SubsetRandomSampler
import tinygrad_lab as tl

assert functional is F is torch.nn.functional is sys.modules["torch.nn.functional"]
assert Tensor is tl.Tensor and Categorical is D.Categorical and DataLoader is torch.utils.data.DataLoader
assert importlib.util.find_spec("torch") and not hasattr(torch, "_C") and "torch._C" not in sys.modules
tl.as_torch()  # a second time changes nothing

# The numbers of PyTorch's CPU for this seed.
torch.manual_seed(42)
assert str(rand(2, 3)) == "tensor([[0.8823, 0.9150, 0.3829],\\n        [0.9593, 0.3904, 0.6009]])"
a = ones(1, requires_grad=True)
maximum(a, ones(1)).backward()
assert a.grad.item() == 0.5

for attempt, words in [
    ("import torchvision.transforms", "torchvision needs the real PyTorch"),
    ("import torch.fx", "torch.fx is out of scope"),
    ("from torch import fx", "torch.fx is out of scope"),
    ("from torch.utils.tensorboard import SummaryWriter", "torch.utils.tensorboard is out of scope"),
    ("torch.jit.script", "torch.jit is out of scope"),
    ("ones(1).to(torch.bfloat16)", "torch.bfloat16 is out of scope"),
    ("ones(1, dtype=torch.bfloat16)", "torch.bfloat16 is out of scope"),
    ("torch.autocast('cpu')", "torch.amp.autocast is out of scope"),
    ("torch.amp.GradScaler('cpu')", "torch.amp.GradScaler is out of scope"),
    ("nn.Nothing", "torch.nn.Nothing is missing"),
]:
    try:
        exec(attempt)
    except (ImportError, AttributeError, NotImplementedError) as error:
        assert words in "".join(__import__("traceback").format_exception(error)), attempt
    else:
        raise AssertionError(attempt)

with open("kept.pickle", "wb") as file:
    pickle.dump([a, a.shape, a.max(0).indices, nn.TransformerEncoderLayer(2, 1, 2, activation="gelu")], file)
"""


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_every_form_of_import_works_with_no_pytorch(tmp_path):
    start = "import sys, tinygrad_lab; sys.modules['torch'] = None; tinygrad_lab.as_torch()\n"
    result = python(tmp_path, "-c", start + IMPORTS)
    assert result.returncode == 0, result.stderr
    opening = "import pickle, sys; print(pickle.load(open('kept.pickle', 'rb'))[:2], 'torch' in sys.modules)"
    assert python(tmp_path, "-c", opening).stdout == "[tensor([1.], requires_grad=True), (1,)] False\n"


@pytest.mark.slow
def test_a_script_runs_as_python_would_run_it(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "book" / "beside.py").write_text("import torch\nONE = torch.ones(1)\n")
    (tmp_path / "book" / "main.py").write_text(
        "import sys, beside\nprint(__name__, sys.argv, beside.ONE.shape)\n1 / 0\n"
    )
    script = str(Path("book", "main.py"))
    result = python(tmp_path, "-m", "tinygrad_lab.cli", "run", script, "--help", "--", "-x")
    assert result.stdout == f"__main__ {[script, '--help', '--', '-x']} torch.Size([1])\n"
    assert result.returncode == 1 and result.stderr.count('File "') == 1 and "line 3" in result.stderr


def test_pytorch_cannot_be_replaced_once_it_is_imported(torch):
    from tinygrad_lab import as_torch

    with pytest.raises(RuntimeError, match="PyTorch is already imported"):
        as_torch()


@pytest.mark.parametrize(("name", "words"), [("absent.py", "no file"), ("lesson.ipynb", "first cell")])
def test_what_cannot_be_run_is_named(tmp_path, capsys, name, words):
    (tmp_path / "lesson.ipynb").write_text("{}")
    with pytest.raises(SystemExit, match="2"):
        main(["run", str(tmp_path / name)])
    assert words in capsys.readouterr().err
