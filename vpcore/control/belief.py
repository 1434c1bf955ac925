"""Following an episode in a world model."""

from torch import Tensor

from vpcore.control.controller import Task
from vpcore.data.arrays import Images
from vpcore.models.vision import Vision
from vpcore.models.world import WorldModel


class Belief:
    def __init__(self, vision: Vision, world: WorldModel, task: Task) -> None:
        self._vision, self._world, self._goal = vision, world, vision.goal(task.goal)
        self.device = next(world.parameters()).device
        self._state: Tensor | None = None

    def update(self, images: Images, action: Tensor) -> tuple[Tensor, Tensor]:
        """The state (1, size) now that `action` has led to `images`, and the frame to reach.

        An episode's first images follow no action, so it is then ignored.
        """
        grid, world, state = self._vision.look(images), self._world, self._state
        frame, goal = (
            each.to(self.device).float() for each in (self._vision.frames(grid), self._goal.frame(grid))
        )
        self._state = world.encode(frame) if state is None else world.observe(state, action, frame)
        return self._state, goal
