"""What a run costs, and whether a course's budget allows that."""

import math

from msgspec import Struct

from dlcg.contest import limits
from dlcg.contest.rules import Budget
from dlcg.contest.verdicts import Refusal, Verdict

# The arithmetic that a core could do in the time that it takes to call an operator, and to carry
# one element through memory. Counting FLOPs alone would let tiny operations run for hours.
_FLOPS_A_CALL, _FLOPS_AN_ELEMENT = 10_000_000, 25
_LEAST_TFLOP_OF_OVERHEAD = 10
_SLOWER_MACHINES = 4


class Cost(Struct, frozen=True):
    flops: int = 0
    steps: int = 0
    """Calls of operators, where one that loops over small ones counts as all of them."""
    elements: int = 0
    """Tensor elements that pass through memory."""

    @property
    def overhead(self) -> int:
        return self.steps * _FLOPS_A_CALL + self.elements * _FLOPS_AN_ELEMENT

    def has_too_much_overhead(self, budget: Budget) -> bool:
        return self.overhead > max(budget.tflop, _LEAST_TFLOP_OF_OVERHEAD) * 1e12


class Survey(Cost, frozen=True):
    """A blueprint's costs for a whole run, measured where no entry code runs."""

    parameters: int = 0
    in_buffers: int = 0
    """How many of the parameters are in buffers that training changes."""
    operations: int = 0
    memory_bytes: int = 0

    def require_within(self, budget: Budget) -> None:
        if budget.parameters and self.parameters > budget.parameters:
            where = f", {self.in_buffers:,} of them in buffers such as running statistics"
            raise Refusal(
                Verdict.TOO_MANY_PARAMETERS,
                f"The model has {self.parameters:,} numbers that training changes"
                f"{where if self.in_buffers else ''}, and the course allows "
                f"{budget.parameters:,}. Use narrower layers, or share them.",
            )
        if self.flops > budget.tflop * 1e12:
            raise Refusal(
                Verdict.OVER_BUDGET,
                f"A run would take {self.flops / 1e12:,.4g} TFLOP, and the course allows "
                f"{budget.tflop:g}. Use fewer channels, or shrink the image sooner.",
            )
        if self.has_too_much_overhead(budget):
            raise Refusal(
                Verdict.OVER_BUDGET,
                f"A run's {self.steps:,} operations and their trips through memory would take as "
                f"long as {self.overhead / 1e12:,.4g} TFLOP, and the course allows "
                f"{budget.tflop:g}. Use fewer layers, or smaller activations.",
            )

    def needs(self, budget: Budget, seconds: float) -> Budget:
        """A budget within this one that is enough for a run which took so long."""
        binding = self.overhead if self.overhead > _LEAST_TFLOP_OF_OVERHEAD * 1e12 else 0
        # Generous and in coarse steps, as another machine may be slower.
        ample = 2 ** math.ceil(math.log2(max(_SLOWER_MACHINES * seconds, limits.BUILD_SECONDS)))
        tflop = min(max(self.flops, binding, 1) / 1e12, budget.tflop)
        return Budget(tflop, min(ample, budget.seconds), budget.memory_gb, self.parameters or None)

    def shares(self, parts: list[Cost], budget: Budget) -> tuple[float, ...]:
        """Each part's share of the arithmetic, or of the overhead if only that is too much."""
        if self.has_too_much_overhead(budget) and self.flops <= budget.tflop * 1e12:
            return tuple(part.overhead / self.overhead for part in parts)
        return tuple(part.flops / max(1, self.flops) for part in parts)
