"""Telling what a model did wrong from what the machine did."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dlcg.contest.verdicts import Refusal, Verdict

_ABOUT_THE_CARD = re.compile(
    r"cuda|cudnn|cublas|cufft|cusolver|nvrtc|find an engine|deterministic impl", re.IGNORECASE
)


def is_out_of_memory(error: BaseException) -> bool:
    signs = ("can't allocate memory", "bad_alloc", "Cannot allocate memory", "not enough memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError | OSError) and any(sign in str(error) for sign in signs)
    )


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """Turn what torch raises while running a blueprint into a verdict."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise Refusal.out_of_memory() from error
        reason = str(error).partition("\n")[0]
        # A failing card is the judge's fault. An assert on it is the model's bad index.
        if _ABOUT_THE_CARD.search(reason) and "device-side assert" not in reason:
            raise
        raise Refusal(Verdict.CRASHED, f"torch could not run the model: {reason}") from error
