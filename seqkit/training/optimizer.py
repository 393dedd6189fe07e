"""Clipping, the update rules, and the learning-rate schedule.

The rules are torch's own, in their functional form: the classes import torch's compiler, which
costs a run about a second, and keep a state that is awkward to save without pickle.
"""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from seqkit.config import TrainConfig
from seqkit.models.network import Network

_MUON_SLOTS = ("whitening", "length", "step")
_STEPS_FOR_EACH_WHITENING = 8
_FIRST_STEPS = 24  # each of which has its own


def learning_rate(config: TrainConfig, start: float, end: float) -> float:
    """The rate for the step that takes training from one share of its way to the next."""
    if end < config.warmup:
        return config.lr * end / config.warmup
    gone = max(0.0, start - config.warmup) / (1 - config.warmup)
    factors = {"none": 1.0, "linear": 1 - gone, "cosine": (1 + math.cos(math.pi * gone)) / 2}
    return config.lr * factors[config.decay]


class Optimizer:
    def __init__(
        self, network: Network, config: TrainConfig, precision: str = "fp32", kernels: bool = False
    ) -> None:
        self.config = config
        self._working_type = torch.bfloat16 if precision == "bf16" else torch.float32
        self._int16 = precision == "int16"
        self._times: Callable[..., Tensor] = lambda a, b, int16=False: a @ b
        if kernels:
            from seqkit.models.kernels.products import matmul

            self._times = matmul
        self.parameters = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(parameter)
            if config.optimizer == "muon" and _is_muon_matrix(name, parameter):
                side = min(parameter.shape)
                slots = parameter.new_zeros(side, side), parameter.new_zeros(()), torch.zeros(())
                self.state |= {
                    f"{slot}.{name}": x for slot, x in zip(_MUON_SLOTS, slots, strict=True)
                }
            else:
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
            matrices = [n for n, g in gradients.items() if _is_muon_matrix(n, g)]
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
        update, is_wide = gradient.lerp_(momentum, 0.9), len(gradient) < len(gradient.T)
        update = (update.T if is_wide else update).to(self._working_type)
        whitening, length, steps = (self.state[f"{slot}.{name}"] for slot in _MUON_SLOTS)
        # The momentum's correlations change slowly, so one whitening serves several steps.
        renew = int(steps) % _STEPS_FOR_EACH_WHITENING == 0 or int(steps) < _FIRST_STEPS
        if renew:
            whitening.copy_(_whitening(update, self._times))
        direction = self._times(update, whitening.to(update.dtype), self._int16).float()
        size = direction.ravel().dot(direction.ravel()).sqrt() + 1e-30
        if renew:
            length.copy_(size)
        steps += 1
        parameter.mul_(1 - lr * self.config.weight_decay)
        scale = -lr * 0.2 * math.sqrt(max(parameter.shape))
        parameter.addcmul_(direction.T if is_wide else direction, length / size, value=scale)


def _is_muon_matrix(name: str, parameter: Tensor) -> bool:
    return "backbone." in name and parameter.ndim == 2


def _whitening(matrix: Tensor, times: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """What a tall matrix is multiplied by in three Newton-Schulz steps of Jordan's Muon.

    The five steps of `torch.optim.Muon` did no better, and it always works in bfloat16, which most
    processors only emulate.
    """
    gram = times(matrix.T, matrix).float()
    bound = gram.norm() + 1e-30  # on the largest singular value, tighter than the plain norm
    gram = gram / bound
    product: Tensor = gram
    for step in range(3):
        factor = times(gram, gram).mul_(2.0315).add_(gram, alpha=-4.775)
        factor.diagonal().add_(3.4445)
        product = times(product, factor) if step else factor / bound.sqrt()
        gram = times(times(factor, gram), factor) if step < 2 else gram
    return product
