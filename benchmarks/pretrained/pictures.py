"""How long the player takes on real PyTorch models, and how large its page is.

    pip install torchvision transformers
    python benchmarks/pretrained/pictures.py [FOLDER]

It downloads the weights of ResNet-18 and DistilGPT-2 from Hugging Face, and saves each picture in FOLDER.
"""

import statistics
import sys
import time
from pathlib import Path

import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.datasets import load_sample_image
from transformers import AutoModelForCausalLM, AutoTokenizer

from tinygrad_lab import viz

RUNS = 5


def resnet():
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    photo = torch.tensor(load_sample_image("flower.jpg")).permute(2, 0, 1)
    image = torchvision.models.ResNet18_Weights.DEFAULT.transforms()(photo)[None].requires_grad_()
    return lambda: torch.nn.functional.cross_entropy(model(image), torch.tensor([985])), {}  # a daisy


def distilgpt2():
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    ids = tokenizer("The cat sat on the mat because it was warm.", return_tensors="pt").input_ids
    words = [tokenizer.decode(token).strip() for token in ids[0]]
    return lambda: model(ids, labels=ids).loss, {ids: {1: words}}


def measure(forward, labels):
    start = time.perf_counter()
    forward().backward()
    plain, start = time.perf_counter() - start, time.perf_counter()
    with viz.record():
        loss = forward()
    view = viz.show(loss, labels=labels)
    size = len(view._repr_html_().encode())
    return time.perf_counter() - start, plain, size, view


if __name__ == "__main__":
    for case in (resnet, distilgpt2):
        program = case()
        runs = [measure(*program)[:3] for _ in range(RUNS)]
        seconds, plain, sizes = zip(*runs)
        print(
            f"{case.__name__}: {statistics.median(seconds):.1f} s "
            f"({min(seconds):.1f} to {max(seconds):.1f}), "
            f"{statistics.median(seconds) / statistics.median(plain):.0f} times PyTorch's own step, "
            f"{max(sizes) / 1e6:.2f} MB"
        )
        for folder in sys.argv[1:]:
            measure(*program)[3].save(Path(folder) / f"{case.__name__}.html")
