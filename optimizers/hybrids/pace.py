"""How fast a method is converging, in passes: what `auto` watches."""

import math

LONG_RUN = 20  # steps


class Pace:
    """How far F fell in each of a method's steps, and the time that each should have taken, in passes."""

    def __init__(self) -> None:
        self.falls: list[float] = []
        self.passes: list[float] = []
        self.spent, self.judged_at = 0.0, 0

    def add(self, fall: float, passes: float) -> None:
        """Take in a step."""
        self.falls.append(max(fall, 0))
        self.passes.append(passes)
        self.spent += passes

    def is_due(self) -> bool:
        """Whether there is enough that is new to judge by. Asking counts as judging."""
        if len(self.falls) < max(1.1 * self.judged_at, 4):
            return False
        self.judged_at = len(self.falls)
        return True

    def left(self, gap: float) -> float:
        """The passes still needed to prove this gap, at the rate of the last third of the steps."""
        width = max(len(self.falls) // 3, 2)
        earlier, later = sum(self.falls[-2 * width : -width]), sum(self.falls[-width:])
        if not 0 < later < earlier:
            return math.inf
        digits = max(math.log10(self.falls[-1] / gap + 1e-300) + 2, 1)  # a proof lags F by about two
        left = digits / math.log10(earlier / later) * sum(self.passes[-width:])
        # A method that still has far to go after many steps is likely to be slowing down.
        return left * (1 + min(left / self.spent, 3)) if len(self.falls) >= LONG_RUN and self.spent else left
