"""Learning rate schedules. Steps count from 1, and no step has a rate of 0, so that none is wasted."""

import math
from dataclasses import dataclass

# Under `wsd`, the share of the steps in which the rate falls.
_WSD_DECAY_SHARE = 0.2


@dataclass(frozen=True)
class LearningRateSchedule:
    """A linear warm-up, then a linear or cosine decay. Under `wsd` (warm-up, stable, decay), the decay starts late."""

    kind: str  # "linear", "cosine" or "wsd"
    total_steps: int
    warmup_steps: int

    @property
    def last_stable_step(self) -> int:
        """The last step before the decay. Up to this step, a longer run has the same rates."""
        if self.kind != "wsd":
            return self.warmup_steps
        return max(self.total_steps - round(_WSD_DECAY_SHARE * self.total_steps), self.warmup_steps)

    def factor(self, step: int) -> float:
        """Return the factor on the peak learning rate at `step`."""
        if step <= self.warmup_steps:
            return step / self.warmup_steps
        if step <= self.last_stable_step:
            return 1.0
        share_of_decay_left = (self.total_steps - step + 1) / (self.total_steps - self.last_stable_step + 1)
        if self.kind == "cosine":
            return (1 - math.cos(math.pi * share_of_decay_left)) / 2
        return share_of_decay_left


def linear_schedule(step: int, total_steps: int, warmup_share: float) -> float:
    """Return the factor on the peak learning rate at `step`, under a linear warm-up and a linear decay."""
    return LearningRateSchedule("linear", total_steps, round(warmup_share * total_steps)).factor(step)
