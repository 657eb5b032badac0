"""One name for each way an entry can end."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from dlcg.contest import limits


class Verdict(StrEnum):
    OK = "ok"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    SYNTAX_ERROR = "syntax_error"
    NO_M = "no_m"
    M_NEEDS_ARGUMENTS = "m_needs_arguments"
    NOT_A_MODULE = "not_a_module"
    FORBIDDEN_IMPORT = "forbidden_import"
    FORBIDDEN_ACCESS = "forbidden_access"
    SHAPE_ERROR = "shape_error"
    TOO_FEW_OUTPUTS = "too_few_outputs"
    NOT_CAPTURABLE = "not_capturable"
    NOT_REPEATABLE = "not_repeatable"
    SELF_TRAINING = "self_training"
    BAD_BLUEPRINT = "bad_blueprint"
    OVER_BUDGET = "over_budget"
    TOO_MANY_PARAMETERS = "too_many_parameters"
    DIVERGED = "diverged"
    OUT_OF_TIME = "out_of_time"
    OUT_OF_MEMORY = "out_of_memory"
    CRASHED = "crashed"


class Heard(Struct, frozen=True):
    """What an entry's own process let on, whatever its verdict. It is only for show."""

    printed: Annotated[str, Meta(max_length=limits.PRINTED_CHARS)] = ""
    unpacked: Annotated[str, Meta(max_length=2 * limits.SOURCE_BYTES)] | None = None


class Refusal(Exception):
    """The entry gets no score. Line and column count from 1, in characters."""

    heard = Heard()

    def __init__(
        self, verdict: Verdict, message: str, line: int | None = None, column: int | None = None
    ) -> None:
        # An entry's exception may hold lone surrogates, which no JSON file can.
        message = message[: limits.MESSAGE_CHARS].encode(errors="replace").decode()
        super().__init__(verdict, message, line, column)
        self.verdict, self.message, self.line, self.column = verdict, message, line, column

    def __str__(self) -> str:
        return self.message

    @classmethod
    def out_of_memory(cls) -> Refusal:
        return cls(
            Verdict.OUT_OF_MEMORY,
            "The entry needs more memory than the course allows. Use fewer or narrower layers.",
        )

    @classmethod
    def not_repeatable(cls) -> Refusal:
        return cls(
            Verdict.NOT_REPEATABLE,
            "The model depends on more than the course's seed, so every try would be a new roll. "
            "Take random numbers from the seeded torch, numpy.random or random functions.",
        )
