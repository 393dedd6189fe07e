"""A network is input -> backbone -> heads. Beside a head may stand classical methods."""

import pkgutil
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from seqkit.config import ModelConfig
from seqkit.contract.engine import HIDDEN, UNBLENDED
from seqkit.contract.spec import NetworkSpec, Part
from seqkit.data.batch import INPUTS, OUTPUT, WITH_CONTEXT, Dataset
from seqkit.models.backbones import Backbone, Recurrent, State, build_backbone, kernels_work
from seqkit.models.heads import Head, LabelHead, TokenHead
from seqkit.models.inputs import Input, TokenInput
from seqkit.models.members import Member

Tensors = dict[str, Tensor]
MEMBERS = "members."  # how the names of their weights begin


class Network(nn.Module):
    def __init__(self, input: Input, backbone: Backbone, head: Head | Mapping[str, Head]) -> None:
        super().__init__()
        self.heads: dict[str, Head] = dict(head) if isinstance(head, Mapping) else {OUTPUT: head}
        self.input, self.backbone = input, backbone
        self.head: Any = self.heads.get(OUTPUT) or nn.ModuleList(self.heads.values())
        self.members = nn.ModuleList()  # for each head, a `ModuleDict`
        self.loss_weights: Mapping[str, float] = {}
        self.blend_weights: Mapping[str, Sequence[float]] = {}
        self.context = 0  # inputs that the last part of the state keeps for the members
        for each in self.heads.values():
            if isinstance(each, LabelHead) and each.bidirectional is None:
                each.bidirectional = getattr(backbone, "directions", 1) > 1

    @classmethod
    def build(cls, spec: NetworkSpec, config: ModelConfig) -> Network:
        input = _build(spec.input)
        backbone = build_backbone(input.size, config)
        network = cls(
            input,
            backbone,
            {name: _build(part, backbone.output_size) for name, part in spec.heads.items()},
        )
        for name in spec.heads:
            parts = spec.members.get(name, {})
            network.members.append(
                nn.ModuleDict({key: _build(part) for key, part in parts.items()})
            )
        network.loss_weights, network.blend_weights = spec.loss_weights, spec.blend_weights
        network.context = max((each.context for each in network._all_members()), default=0)
        return network

    def use_kernels(self, wanted: bool) -> bool:
        """Switch seqkit's CPU kernels on or off. Returns whether they are in use."""
        cells = [each for each in self.modules() if isinstance(each, Recurrent)]
        used = wanted and bool(cells) and kernels_work(cells[0].rnn.mode)
        for module in self.modules():
            if isinstance(module, Recurrent | TokenHead):
                module.kernels = used
        return used

    def zero_state(self, batch: int) -> State:
        state = self.backbone.zero_state(batch)
        return (*state, state[0].new_zeros(1, batch, self.context)) if self.context else state

    def forward(
        self,
        inputs: Tensor | Tensors,
        lengths: Tensor | None = None,
        state: State | None = None,
        heads: Collection[str] | None = None,
    ) -> tuple[Any, State]:
        """From inputs [batch, steps, ...] to a prediction, and the state to go on from.

        Named inputs give named outputs. Training names its `heads`, and gets them without members.
        """
        named = inputs if isinstance(inputs, dict) else {INPUTS: inputs}
        kept: State = ()
        if self.context and heads is None:
            *earlier, before = state or self.zero_state(len(named[INPUTS]))
            joined = torch.cat([before.squeeze(0), named[INPUTS].float()], 1)
            named, state = named | {WITH_CONTEXT: joined}, tuple(earlier)
            kept = (joined[:, -self.context :].unsqueeze(0),)
        if type(self.input) is TokenInput and isinstance(self.backbone, Recurrent):
            x = self.input.compact(named[INPUTS])
        else:
            x = self.input(*_reading(self.input, named))
        outputs, state = self.backbone(x, lengths, state)
        results: Tensors = {}
        for position, (name, head) in enumerate(self.heads.items()):
            if heads is not None and name not in heads:
                continue
            found = head(outputs, lengths, *_reading(head, named))
            if heads is None and (members := self._members_of(position)):
                scores = [found, *(each(lengths, *_reading(each, named)) for each in members)]
                found = torch.stack(scores, 1)
                if weights := self.blend_weights.get(name):
                    first, *others = map(torch.mul, scores, weights, strict=True)
                    found = {name: sum(others, first), UNBLENDED: found}
            results |= found if isinstance(found, dict) else {name: found}
        state = (*state, *kept)
        if not isinstance(inputs, dict):
            return results[OUTPUT], state
        return results | ({HIDDEN: outputs.transpose(0, 1)} if heads is None else {}), state

    @torch.no_grad()
    def fit_members(self, data: Dataset) -> None:
        """Fit each head's members to its part of the data."""
        for position, name in enumerate(self.heads):
            for member in self._members_of(position):
                member.learn(data, name)

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def weights(self, members: bool = True) -> Tensors:
        """A copy on the CPU in which no tensor is a view, as safetensors needs."""
        return {
            name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.state_dict().items()
            if members or not name.startswith(MEMBERS)
        }

    def inherit(self, weights: Mapping[str, Tensor]) -> None:
        """Take over another network's weights. Rows for new tokens or labels stay as they are."""
        current = self.state_dict()
        for name, weight in weights.items():
            if name.startswith(MEMBERS):  # whose sizes depend on what they were fitted to
                module, _, buffer = name.rpartition(".")
                setattr(self.get_submodule(module), buffer, weight)
            else:
                current[name][tuple(slice(size) for size in weight.shape)] = weight

    def _all_members(self) -> list[Member]:
        return [each for each in self.members.modules() if isinstance(each, Member)]

    def _members_of(self, position: int) -> list[Member]:
        return [*self.members[position].children()] if self.members else []  # type: ignore[list-item]


def _reading(module: nn.Module, inputs: Tensors) -> list[Tensor | None]:
    return [inputs.get(name) for name in getattr(module, "reads", (INPUTS,))]


def _build(part: Part, *arguments: int) -> Any:
    return pkgutil.resolve_name(part.module)(*arguments, **part.options)
