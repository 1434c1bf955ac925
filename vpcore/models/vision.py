"""What a network sees of the images: a short linear code of their grid, or the grid itself."""

from typing import Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from vpcore.data.arrays import Images
from vpcore.data.spec import ViewSpec
from vpcore.errors import InputError
from vpcore.models.grid import Grid
from vpcore.settings import Settings


class VisionSettings(Settings):
    kind: Literal["code", "pixels"] = "code"
    """`code`: principal components, for dense layers. `pixels`: the grid, for the paper's CNNs."""
    size: PositiveInt = 16
    """Cells along each side of a view's grid."""
    blur: PositiveFloat = 0.5
    """Deviation of the Gaussian filter, in cells."""
    depth_weight: NonNegativeFloat = 0.5
    """Of depth against colour; 0 ignores depth."""
    relight: bool = True
    """Divide each view by the hand's mean colour. Otherwise colours run from -0.5 to 0.5, as in the paper."""
    components: PositiveInt = 128
    whitening: float = Field(0.5, ge=0, le=1)
    """Each component is divided by its deviation to this power."""

    @model_validator(mode="after")
    def _fits_the_convolutions(self) -> Self:
        if self.kind == "pixels" and self.size not in (8, 16, 32, 64, 128):
            raise ValueError("with kind 'pixels', size must be 8, 16, 32, 64 or 128")
        return self


class Vision(nn.Module):
    """Turns images into frames: the tensors that networks take and predict. It stays on the CPU."""

    shape: tuple[int, ...]
    """Of one frame."""

    def __init__(self, views: dict[str, ViewSpec], settings: VisionSettings) -> None:
        super().__init__()
        self.settings = settings
        self.grid = Grid(views, settings.size, settings.blur, settings.depth_weight, settings.relight)

    def fit(self, grids: Tensor) -> None:
        """Adapt to a sample of the training grids (N, channels, size, size)."""

    def frames(self, grids: Tensor) -> Tensor:
        """(N, channels, size, size) to (N, *shape)."""
        raise NotImplementedError

    def grids(self, frames: Tensor) -> Tensor:
        """The nearest inverse of `frames`, for showing predictions."""
        raise NotImplementedError

    def goal(self, goal: Images) -> "Goal":
        raise NotImplementedError

    def look(self, images: Images) -> Tensor:
        """The grid (1, channels, size, size) of one observation."""
        grid: Tensor = self.grid({key: image[None] for key, image in images.items()})
        return grid


class Goal:
    """A goal that shows everything that the network sees."""

    def __init__(self, frame: Tensor) -> None:
        self._frame = frame

    def frame(self, present: Tensor | None = None) -> Tensor:
        """The frame (1, *shape) to reach, given the present grid if the controller looks at it."""
        return self._frame


class Pixels(Vision):
    def __init__(self, views: dict[str, ViewSpec], settings: VisionSettings) -> None:
        super().__init__(views, settings)
        self.shape = (self.grid.channels, settings.size, settings.size)

    def frames(self, grids: Tensor) -> Tensor:
        return grids.half()  # all training frames are held in memory

    def grids(self, frames: Tensor) -> Tensor:
        return frames

    def goal(self, goal: Images) -> Goal:
        if missing := {key for view in self.grid.keys for key in view} - set(goal):
            raise InputError(
                f"A model with vision.kind=pixels also needs the goal's {', '.join(sorted(missing))}."
            )
        return Goal(self.frames(self.look(goal)))


class ImageCode(Vision):
    mean: Tensor
    analysis: Tensor
    """(cells, components)"""
    synthesis: Tensor
    """(components, cells)"""
    deviation: Tensor
    """Of each component of the code over the training frames."""

    def __init__(self, views: dict[str, ViewSpec], settings: VisionSettings) -> None:
        super().__init__(views, settings)
        cells = self.grid.channels * settings.size**2
        self.shape = (min(settings.components, cells),)
        self.register_buffer("mean", torch.zeros(cells))
        self.register_buffer("analysis", torch.zeros(cells, *self.shape))
        self.register_buffer("synthesis", torch.zeros(*self.shape, cells))
        self.register_buffer("deviation", torch.zeros(self.shape))

    def fit(self, grids: Tensor) -> None:
        cells = grids.flatten(1)
        self.mean.copy_(cells.mean(0))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            rank = min(self.shape[0] + 32, *cells.shape)
            _, singular, axes = torch.svd_lowrank(cells - self.mean, q=rank, niter=4)
        spread = singular[: self.shape[0]] / len(cells) ** 0.5
        if spread[0] < 1e-6:
            raise InputError(
                "The episodes' pictures never change. Check that the hand is in view and in depth_range."
            )
        # Components with no variance stay 0, and the rest are scaled to a mean variance of 1.
        kept = int((spread > 1e-4 * spread[0]).sum())
        spread, axes = spread[:kept], axes[:, :kept]
        gain = spread**-self.settings.whitening
        gain /= ((gain * spread).square().sum() / self.shape[0]).sqrt()
        self.analysis[:, :kept], self.synthesis[:kept] = axes * gain, (axes / gain).T
        self.deviation[:kept] = gain * spread

    def frames(self, grids: Tensor) -> Tensor:
        return (grids.flatten(1) - self.mean) @ self.analysis

    def grids(self, frames: Tensor) -> Tensor:
        return (frames @ self.synthesis + self.mean).reshape(len(frames), -1, self.grid.size, self.grid.size)

    def emphasis(self, detail: float) -> Tensor:
        """A weight for each component; a greater `detail` favours those that vary little."""
        return torch.where(self.deviation > 0, self.deviation.pow(-detail), 0)

    def goal(self, goal: Images) -> Goal:
        given = self.grid.given(goal)
        if given.all():
            return Goal(self.frames(self.look(goal)))
        return _PartialGoal(self, self.look(goal), given.repeat_interleave(self.grid.size**2))


class _PartialGoal(Goal):
    """A goal that lacks depth, or some views, and is matched on what it has.

    Its code is the present code plus the likeliest change that explains how the given cells differ. So the
    hand is at the goal exactly when those cells agree.
    """

    def __init__(self, code: ImageCode, grid: Tensor, given: Tensor) -> None:
        self._code, self._grid = code, grid.flatten(1)
        effects = code.synthesis * code.deviation[:, None] * given
        gram = effects @ effects.T
        unexplained = (code.synthesis * code.deviation[:, None]).square().sum(1)
        ridge = unexplained[unexplained > 0].min() * 0.1
        self._explain = torch.linalg.solve(gram + ridge * torch.eye(len(gram)), effects).T * code.deviation

    def frame(self, present: Tensor | None = None) -> Tensor:
        cells = self._code.mean[None] if present is None else present.flatten(1)
        change: Tensor = (self._grid - cells) @ self._explain
        return self._code.frames(cells) + change


def make_vision(views: dict[str, ViewSpec], settings: VisionSettings) -> Vision:
    return {"code": ImageCode, "pixels": Pixels}[settings.kind](views, settings)
