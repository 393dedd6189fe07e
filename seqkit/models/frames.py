"""An input for sequences of vectors, which can also vary them at random while training."""

import torch
from torch import Tensor, nn

from seqkit.models.inputs import Input


class FrameInput(Input):
    """Each step with its neighbours, through one learnt layer. Zero padding changes nothing.

    `augment` is the strength of the variation: for images of so many `channels` a random warp,
    and for anything else noise and a change of scale.
    """

    def __init__(
        self, features: int, projection: int | None, augment: float, channels: int | None
    ) -> None:
        super().__init__()
        self.size, self.augment, self.channels = projection or features, augment, channels
        self.project = nn.Linear(3 * features, projection) if projection else None

    def forward(self, frames: Tensor) -> Tensor:
        if self.training and self.augment:
            with torch.autocast(frames.device.type, enabled=False):
                frames = (
                    self._warp(frames, self.channels) if self.channels else self._jitter(frames)
                )
        x = frames.transpose(0, 1)
        if self.project is None:
            return x
        edge = torch.zeros_like(x[:1])
        around = torch.cat([torch.cat([edge, x[:-1]]), x, torch.cat([x[1:], edge])], dim=2)
        return torch.relu(self.project(around))

    def _warp(self, frames: Tensor, channels: int) -> Tensor:
        images = frames.unflatten(2, (-1, channels)).permute(0, 3, 1, 2)
        change = (torch.rand(len(images), 2, 3, device=images.device) * 2 - 1) * self.augment
        affine = torch.eye(2, 3, device=images.device) + change
        grid = nn.functional.affine_grid(affine, list(images.shape), align_corners=False)
        warped = nn.functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return warped.permute(0, 2, 3, 1).flatten(2)

    def _jitter(self, frames: Tensor) -> Tensor:
        gain = 1 + self.augment * torch.randn_like(frames[:, :1])
        return frames * gain + self.augment * torch.randn_like(frames) * (frames != 0)
