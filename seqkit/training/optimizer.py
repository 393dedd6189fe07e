"""Clipping, the update rules, and the learning-rate schedule.

The rules are torch's own, in their functional form: the classes import torch's compiler, which
costs a run about a second, and keep a state that is awkward to save without pickle.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from seqkit.config import TrainConfig
from seqkit.models.network import Network


def learning_rate(config: TrainConfig, start: float, end: float) -> float:
    """The rate for the step that takes training from one share of its way to the next."""
    if end < config.warmup:
        return config.lr * end / config.warmup
    gone = max(0.0, start - config.warmup) / (1 - config.warmup)
    factors = {"none": 1.0, "linear": 1 - gone, "cosine": (1 + math.cos(math.pi * gone)) / 2}
    return config.lr * factors[config.decay]


class Optimizer:
    def __init__(self, network: Network, config: TrainConfig, bf16: bool = False) -> None:
        self.config = config
        self._working_type = torch.bfloat16 if bf16 else torch.float32
        self.parameters = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(parameter)
            self.state[f"square.{name}"] = torch.zeros_like(parameter)
            self.state[f"step.{name}"] = parameter.new_zeros(())

    def load(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(state[name])

    @torch.no_grad()
    def step(self, lr: float) -> Tensor:
        """Clip, update, and clear the gradients. Returns their norm before clipping."""
        gradients = {n: p.grad for n, p in self.parameters.items() if p.grad is not None}
        flat = [gradient.ravel() for gradient in gradients.values()]
        norm = torch.stack([each.dot(each) for each in flat]).sum().sqrt()
        clip = self.config.clip
        if clip and not (norm.is_cpu and norm.item() <= clip):  # looking would wait for a GPU
            torch._foreach_mul_(list(gradients.values()), clip / (norm + 1e-6).clamp(min=clip))

        decay = self.config.weight_decay
        if self.config.optimizer == "muon":
            matrices = [n for n, g in gradients.items() if "backbone." in n and g.ndim == 2]
            for name in matrices:
                self._muon(name, gradients.pop(name), lr)
            lr, decay = lr * self.config.adam_boost, decay * self.config.adam_decay
        (self._sgd if self.config.optimizer == "sgd" else self._adam)(gradients, lr, decay)
        for parameter in self.parameters.values():
            parameter.grad = None
        return norm

    def _slot(self, slot: str, names: Mapping[str, Tensor]) -> list[Tensor]:
        return [self.state[f"{slot}.{name}"] for name in names]

    def _adam(self, gradients: dict[str, Tensor], lr: float, decay: float) -> None:
        adam(
            [self.parameters[name] for name in gradients],
            list(gradients.values()),
            self._slot("mean", gradients),
            self._slot("square", gradients),
            [],
            self._slot("step", gradients),
            fused=True,
            decoupled_weight_decay=self.config.optimizer != "adam",
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )

    def _sgd(self, gradients: dict[str, Tensor], lr: float, decay: float) -> None:
        sgd(
            [self.parameters[name] for name in gradients],
            list(gradients.values()),
            list(self._slot("mean", gradients)),
            weight_decay=decay,
            momentum=self.config.momentum,
            lr=lr,
            dampening=0.0,
            nesterov=False,
            maximize=False,
        )

    def _muon(self, name: str, gradient: Tensor, lr: float) -> None:
        """Step along the momentum with its singular values evened out, at AdamW's step size."""
        parameter, momentum = self.parameters[name], self.state[f"mean.{name}"]
        momentum.lerp_(gradient, 0.1)
        direction = _orthogonalize(gradient.lerp_(momentum, 0.9).to(self._working_type))
        parameter.mul_(1 - lr * self.config.weight_decay)
        parameter.add_(direction, alpha=-lr * 0.2 * math.sqrt(max(parameter.shape)))


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Three Newton-Schulz steps, with the coefficients of Jordan's Muon. More did no better."""
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    x = matrix
    for step in range(3):
        gram = x.T @ x
        if not step:  # this bounds the largest singular value more tightly than the plain norm
            bound = gram.float().norm() + 1e-30
            x, gram = x / bound.sqrt(), gram / bound
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        x = x @ factor
    return x
