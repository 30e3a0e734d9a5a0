"""A small GPT on characters, with tied weights, a warm-up, a checkpoint, and top-k and nucleus sampling."""

import inspect
import math
from dataclasses import dataclass

import torch
import torch.nn as nn
from torch.nn import functional as F

device = "cpu"
if torch.cuda.is_available():
    device = "cuda"
elif hasattr(torch.backends, "mps") and torch.backends.mps.is_available():
    device = "mps"
torch.manual_seed(1337)
torch.cuda.manual_seed(1337)
torch.backends.cuda.matmul.allow_tf32 = True
torch.backends.cudnn.allow_tf32 = True
torch.set_float32_matmul_precision("high")

text = "the rain in the hills runs to the river, and the river runs to the sea. " * 8
letters = sorted(set(text))
data = torch.tensor([letters.index(c) for c in text], dtype=torch.long)


@dataclass
class Config:
    context: int = 12
    width: int = 16
    heads: int = 2
    dropout: float = 0.1


class Block(nn.Module):
    def __init__(self, config, fused):
        super().__init__()
        self.config, self.fused = config, fused and hasattr(F, "scaled_dot_product_attention")
        self.norm1, self.norm2 = nn.LayerNorm(config.width), nn.LayerNorm(config.width, bias=False)
        self.qkv, self.out = nn.Linear(config.width, 3 * config.width), nn.Linear(config.width, config.width)
        self.drop = nn.Dropout(config.dropout)
        wide = 4 * config.width
        self.mlp = nn.Sequential(
            nn.Linear(config.width, wide),
            nn.GELU(approximate="tanh"),
            nn.Linear(wide, config.width),
            self.drop,
        )
        self.register_buffer("past", torch.tril(torch.ones(config.context, config.context))[None, None])

    def forward(self, x):
        B, T, C = x.size()
        q, k, v = (
            t.view(B, T, self.config.heads, -1).transpose(1, 2) for t in self.qkv(self.norm1(x)).split(C, 2)
        )
        if self.fused:
            y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.1 if self.training else 0, is_causal=True)
        else:
            scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
            scores = scores.masked_fill(self.past[:, :, :T, :T] == 0, torch.finfo(scores.dtype).min)
            y = self.drop(F.softmax(scores, dim=-1)) @ v
        x = x + self.out(y.transpose(1, 2).contiguous().view(B, T, C))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.body = nn.ModuleDict(
            {
                "tokens": nn.Embedding(len(letters), config.width),
                "places": nn.Embedding(config.context, config.width),
                "blocks": nn.ModuleList([Block(config, fused) for fused in (False, True)]),
            }
        )
        self.head = nn.Linear(config.width, len(letters), bias=False)
        self.body.tokens.weight = self.head.weight
        self.apply(self.start)

    def start(self, module):
        if isinstance(module, (nn.Linear, nn.Embedding)):
            torch.nn.init.normal_(module.weight, mean=0.0, std=0.1)

    def forward(self, ids, targets=None):
        x = self.body.tokens(ids) + self.body.places(torch.arange(0, ids.size(1), device=ids.device))
        for block in self.body.blocks:
            x = block(x)
        if targets is None:
            return self.head(x[:, [-1], :])
        return F.cross_entropy(self.head(x).view(-1, len(letters)), targets.view(-1), ignore_index=-1)

    @torch.no_grad()
    def generate(self, ids, count):
        for _ in range(count):
            logits = self(ids[:, -12:])[:, -1, :] / 0.8
            logits[logits < torch.topk(logits, 6).values[:, [-1]]] = -float("Inf")
            probs, order = torch.sort(F.softmax(logits, dim=-1), descending=True)
            probs[torch.cumsum(probs, dim=-1) - probs > 0.9] = 0.0
            probs.div_(probs.sum(dim=-1, keepdim=True))
            ids = torch.cat((ids, torch.gather(order, -1, torch.multinomial(probs, num_samples=1))), dim=1)
        return "".join(letters[k] for k in ids[0].tolist())


model = GPT(Config()).to(device)
print(sum(p.numel() for p in model.parameters()) / 1e3, "thousand parameters")
groups = [
    {"params": [p for p in model.parameters() if p.dim() >= 2], "weight_decay": 0.1},
    {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
]
fused = "fused" in inspect.signature(torch.optim.AdamW).parameters and device == "cuda"
optimizer = torch.optim.AdamW(groups, lr=1e-2, betas=(0.9, 0.95), fused=fused)
for step in range(30):
    for group in optimizer.param_groups:
        group["lr"] = 1e-2 * min(1, (step + 1) / 5)
    starts = torch.randint(len(data) - 13, (8,))
    x, y = (torch.stack([data[i + shift : i + shift + 12] for i in starts]).to(device) for shift in (0, 1))
    loss = model(x, y)
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    if step % 10 == 9:
        print(f"step {step}: loss {loss.item():.4f}, norm {norm:.3f}, perplexity {torch.exp(loss):.2f}")

torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "loss": loss}, "gpt.pt")
again = GPT(Config()).to(device)
print(again.load_state_dict(torch.load("gpt.pt", map_location=device, weights_only=False)["model"]))
print(again.eval().generate(torch.zeros((1, 1), dtype=torch.long, device=device), 30))
