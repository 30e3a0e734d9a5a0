"""A convolutional GAN, and then a critic with a gradient penalty, in the style of older PyTorch."""

import numpy as np
import torch
import torch.autograd as autograd
import torch.backends.cudnn as cudnn
import torch.nn as nn
import torch.nn.parallel
from torch.autograd import Variable

cudnn.benchmark = True
torch.manual_seed(999)
np.random.seed(0)
torch.use_deterministic_algorithms(True)
cuda = bool(torch.cuda.is_available())
Tensor = torch.cuda.FloatTensor if cuda else torch.FloatTensor


def start(module):
    name = module.__class__.__name__
    if name.find("Conv") != -1:
        nn.init.normal_(module.weight.data, 0.0, 0.1)
    elif name.find("BatchNorm") != -1:
        module.weight.data.normal_(1.0, 0.02)
        module.bias.data.fill_(0)


generator = nn.Sequential(
    nn.ConvTranspose2d(5, 8, 4, 1, 0, bias=False),
    nn.BatchNorm2d(8, 0.8),
    nn.ReLU(True),
    nn.Upsample(scale_factor=2),
    nn.Conv2d(8, 1, 3, stride=1, padding=1),
    nn.Tanh(),
).apply(start)
critic = nn.Sequential(
    nn.Conv2d(1, 4, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True), nn.Dropout2d(0.25), nn.Conv2d(4, 1, 4)
).apply(start)
if cuda and torch.cuda.device_count() > 1:
    generator = nn.DataParallel(generator)
criterion = nn.BCELoss()
for_generator, for_critic = (
    torch.optim.Adam(m.parameters(), 2e-3, (0.5, 0.999)) for m in (generator, critic)
)


def real_and_fake():
    real = Variable(torch.from_numpy(np.sin(np.random.rand(8, 1, 8, 1) * np.arange(8))).type(Tensor))
    return real, generator(Variable(Tensor(np.random.normal(0, 1, (8, 5, 1, 1)))))


for step in range(4):
    real, fake = real_and_fake()
    label = torch.full((real.size(0),), 1.0, dtype=torch.float)
    critic.zero_grad()
    on_real = criterion(critic(real).view(-1).sigmoid(), label)
    on_real.backward()
    on_fake = criterion(critic(fake.detach()).view(-1).sigmoid(), label.fill_(0))
    on_fake.backward()
    for_critic.step()
    generator.zero_grad()
    fooling = criterion(critic(fake).view(-1).sigmoid(), Variable(Tensor(8).fill_(1.0), requires_grad=False))
    fooling.backward()
    for_generator.step()
    print("[%d] critic %.4f generator %.4f" % (step, (on_real + on_fake).item(), fooling.item()))

for_critic = torch.optim.RMSprop(critic.parameters(), lr=1e-3)
for step in range(3):
    real, fake = real_and_fake()
    share = real.new(8, 1, 1, 1).uniform_()
    between = (share * real.data + (1 - share) * fake.data).requires_grad_(True)
    scores = critic(between)
    (slopes,) = autograd.grad(scores, between, torch.ones(scores.size()), True, True, only_inputs=True)
    penalty = ((slopes.view(8, -1).norm(2, dim=1) - 1) ** 2).mean()
    for_critic.zero_grad()
    (torch.mean(critic(fake.detach())) - torch.mean(critic(real)) + 10 * penalty).backward()
    for_critic.step()
    for p in critic.parameters():
        p.data.clamp_(-0.2, 0.2)
    print(f"[{step}] penalty {penalty.data.cpu().numpy():.4f}")
