"""A residual CNN on drawn shapes: a Dataset, loaders, schedules, a report, and a map of what it looked at."""

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.metrics import accuracy_score, confusion_matrix
from torch import nn
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau
from torch.utils.data import DataLoader, Dataset, random_split

torch.manual_seed(0)
device = torch.accelerator.current_accelerator().type if torch.accelerator.is_available() else "cpu"
print(f"Using {device} device, {torch.cuda.device_count()} GPUs")


class Shapes(Dataset):
    def __init__(self):
        self.labels = np.arange(60) % 3
        self.pictures = torch.rand(60, 1, 8, 8) / 2
        for picture, label in zip(self.pictures[:, 0], self.labels):
            [picture[3], picture[:, 4], picture.diagonal()][label].add_(1)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        if torch.is_tensor(index):
            index = index.tolist()
        return self.pictures[index], self.labels[index]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 6, 3, padding="same", bias=False), nn.BatchNorm2d(6), nn.ReLU()
        )
        self.inner = nn.Conv2d(6, 6, kernel_size=3, padding=1)
        self.head = nn.Sequential(
            nn.MaxPool2d(2, 2), nn.AdaptiveAvgPool2d((1, 1)), nn.Flatten(), nn.LazyLinear(3)
        )
        nn.init.kaiming_normal_(self.inner.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x):
        x = self.stem(x)
        out = self.inner(x)
        out += x
        return self.head(F.relu(out, inplace=True))


train, test = random_split(Shapes(), [0.8, 0.2], generator=torch.Generator().manual_seed(42))
loader = DataLoader(train, batch_size=16, shuffle=True, drop_last=True)
X, y = next(iter(DataLoader(test, batch_size=len(test))))
print(f"Shape of X [N, C, H, W]: {X.shape}, y: {y.shape} {y.dtype}")
model = Net().to(device)
model(X)
print(model)
criterion = nn.CrossEntropyLoss(weight=torch.Tensor([1, 2, 1]), label_smoothing=0.05)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True)
cycle, plateau = (
    OneCycleLR(optimizer, 0.2, epochs=4, steps_per_epoch=len(loader)),
    ReduceLROnPlateau(optimizer),
)
for epoch in range(4):
    model.train()
    right = 0
    for pictures, labels in loader:
        outputs = model(pictures.to(device, non_blocking=True))
        loss = criterion(outputs, labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        cycle.step()
        right += torch.sum(torch.max(outputs.data, 1)[1] == labels.data)
    plateau.step(loss.item())
    print(
        f"loss: {loss:>7.4f}  accuracy: {right.double() / len(train):.2%}  lr: {cycle.get_last_lr()[0]:.4f}"
    )

torch.save(model.state_dict(), "model.pth")
model.load_state_dict(torch.load("model.pth", weights_only=True))
model.eval()
with torch.inference_mode():
    guesses = model(X).argmax(dim=1, keepdim=True)
print(guesses.eq(y.view_as(guesses)).type(torch.float).sum().item(), accuracy_score(y, guesses.squeeze()))
print(
    confusion_matrix(y.numpy(), guesses.flatten().numpy()), torch.bincount(3 * y + guesses[:, 0], minlength=9)
)

seen = {}
model.inner.register_forward_hook(lambda module, inputs, output: seen.update(input=inputs[0]))
model.stem.register_full_backward_hook(lambda module, before, after: seen.update(grad=after[0]))
picture = X[:1].clone().requires_grad_()
model(picture)[0, y[0]].backward()
print((seen["grad"].mean((2, 3), keepdim=True) * seen["input"]).sum(1).clamp(min=0).amax(-1).detach())
print(model(torch.clamp(picture - 0.3 * picture.grad.data.sign(), 0, 1.5)).softmax(1))
