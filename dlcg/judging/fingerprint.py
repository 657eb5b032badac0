"""Where a run trains, and what follows from that by rule."""

from msgspec import Struct

from dlcg.contest.costs import Survey

# Round figures from runs on the benchmark's hardware, by whether a run is on the kernels.
# An estimate is good to about 2x.
_CORE_FLOPS_PER_VECTOR_BIT = 0.28e9
_CORE_ELEMENTS = {True: 2.5e9, False: 0.8e9}
_CPU_OPERATION_SECONDS = {True: 1e-5, False: 2e-4}
_GPU_FLOPS = 1.5e13
_GPU_ELEMENTS = 1e11
_GPU_OPERATION_SECONDS = 1.5e-5
# With less work than this in an average operation, another thread mostly waits.
_FLOPS_A_THREAD = {True: 1e6, False: 8e6}


class Fingerprint(Struct, frozen=True):
    """Everything about a machine that can change a run's rounding."""

    device: str
    on_gpu: bool
    cores: int
    vector_bits: int
    versions: dict[str, str]
    sandbox: str

    def threads(self, survey: Survey, exact: bool, company: int = 1) -> int:
        """An exact run shares the cores with its company. Any other must not depend on that."""
        if self.on_gpu:
            return 1
        useful = survey.flops / max(1, survey.operations) / _FLOPS_A_THREAD[exact]
        return max(1, min(self.cores // company if exact else self.cores, int(useful)))

    def estimate_seconds(self, survey: Survey, exact: bool) -> float:
        if self.on_gpu:
            work = survey.flops / _GPU_FLOPS + survey.elements / _GPU_ELEMENTS
            return 1 + work + survey.operations * _GPU_OPERATION_SECONDS
        core_flops = _CORE_FLOPS_PER_VECTOR_BIT * self.vector_bits
        work = survey.flops / core_flops + survey.elements / _CORE_ELEMENTS[exact]
        return (
            work / self.threads(survey, exact) + survey.operations * _CPU_OPERATION_SECONDS[exact]
        )
