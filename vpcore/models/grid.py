"""Masked views of any size as one small stack of channels."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn

from vpcore.data.arrays import Array, Images, depth_key, foreground
from vpcore.data.spec import ViewSpec

MEAN_LEVEL = 170
"""How bright the hand's mean colour is drawn, once the lighting has been divided out."""


class Grid(nn.Module):
    """Blurs and shrinks every image to `size` x `size`. Channels go view by view: red, green, blue, depth."""

    depth_mean: Tensor
    depth_scale: Tensor

    def __init__(
        self, views: dict[str, ViewSpec], size: int, blur: float, depth_weight: float, relight: bool
    ) -> None:
        super().__init__()
        self.size, self._depth_weight, self._relight = size, depth_weight, relight
        self.views = list(views)
        self._filters = [
            (_filter(v.height, size, blur), _filter(v.width, size, blur).T) for v in views.values()
        ]
        self.keys = [
            [name] * 3 + [depth_key(name)] * (view.depth and depth_weight > 0) for name, view in views.items()
        ]
        """For each view, the image that each of its channels comes from."""
        self.register_buffer("depth_mean", torch.zeros(len(views)))
        self.register_buffer("depth_scale", torch.ones(len(views)))

    @property
    def channels(self) -> int:
        return sum(map(len, self.keys))

    def given(self, keys: Collection[str]) -> Tensor:
        """Which channels come from these images, as bool (channels,)."""
        return torch.tensor([key in keys for view in self.keys for key in view])

    def calibrate(self, samples: list[Images]) -> None:
        """Centre and scale each view's depth by what the hand spans in it."""
        for number, view in enumerate(self.views):
            if depth_key(view) in self.keys[number]:
                depths = np.concatenate([(d := images[depth_key(view)])[d > 0] for images in samples])
                if depths.size:
                    self.depth_mean[number] = float(depths.mean())
                    self.depth_scale[number] = self._depth_weight / max(float(depths.std()), 1e-4)

    def forward(self, images: Images) -> Tensor:
        """N frames of each image to (N, channels, size, size). The channels of an absent image are 0."""
        count = len(next(iter(images.values())))
        planes = []
        for number, (view, (rows, columns)) in enumerate(zip(self.views, self._filters, strict=True)):
            shrunk = torch.zeros(count, len(self.keys[number]), self.size, self.size)
            if view in images:
                shrunk[:, :3] = self._colour(images[view], rows, columns)
            if depth_key(view) in images and depth_key(view) in self.keys[number]:
                depth = torch.tensor(images[depth_key(view)])
                relief = (depth - self.depth_mean[number]) * (depth > 0)
                shrunk[:, 3] = rows @ (relief @ columns) * self.depth_scale[number]
            planes.append(shrunk)
        return torch.cat(planes, 1)

    def pictures(self, grid: Tensor) -> Images:
        """The colour views of one grid (channels, size, size), for people to look at."""
        levels = grid * MEAN_LEVEL if self._relight else (grid + 0.5) * 255
        views = levels.clamp(0, 255).byte().split([len(keys) for keys in self.keys])
        return {name: view[:3].permute(1, 2, 0).numpy() for name, view in zip(self.views, views, strict=True)}

    def _colour(self, pictures: Array, rows: Tensor, columns: Tensor) -> Tensor:
        colour = torch.from_numpy(np.moveaxis(pictures, -1, 1).astype(np.float32, order="C"))
        hand = foreground(pictures)
        if not self._relight:
            return rows @ ((colour / 255 - 0.5) * torch.from_numpy(hand)[:, None] @ columns)
        area = torch.from_numpy(np.count_nonzero(hand, axis=(1, 2))).clamp(min=1)
        light = (colour.sum((2, 3)) / area[:, None]).clamp(min=1)
        return rows @ (colour @ columns) / light[..., None, None]


def _filter(pixels: int, cells: int, blur: float) -> Tensor:
    """(cells, pixels): a Gaussian about each cell's centre, with a deviation of `blur` cells."""
    offsets = (torch.arange(pixels) + 0.5) * cells / pixels - (torch.arange(cells)[:, None] + 0.5)
    weights = torch.softmax(-0.5 * (offsets / blur) ** 2, dim=1)
    return weights * (weights > 1e-6)  # denormal tails would make the products slow
