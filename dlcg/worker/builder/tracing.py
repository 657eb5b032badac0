"""Recording the operators that a module calls.

Below autograd the dispatcher shows whole operators such as `conv2d` and `lstm`, the same on
every device. Unlike `make_fx` and `torch.export`, listening there imports nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from dlcg.blueprint import format
from dlcg.blueprint.operators import (
    Operator,
    family,
    find_operator,
    tensors_in,
)
from dlcg.blueprint.shapes import infer
from dlcg.contest import limits
from dlcg.contest.shape import DataShape
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.worker.builder.listening import Listener
from dlcg.worker.survey import check_output

_READS_A_VALUE = ("item", "_local_scalar_dense", "is_nonzero", "equal", "allclose")


def not_capturable(reason: str) -> Refusal:
    return Refusal(Verdict.NOT_CAPTURABLE, reason)


class _ShapeRun(Listener):
    """Runs a module for the shapes of its values."""

    def __init__(self) -> None:
        super().__init__()
        self.calls = 0

    def call(self, operator: Operator, arguments: dict[str, Any]) -> Any:
        self.calls += 1
        if self.calls > limits.OPERATIONS:
            raise format.too_large(f"{limits.OPERATIONS:,} operations in one forward pass")
        return infer(operator, arguments)

    def run(self, module: torch.nn.Module, images: Tensor, training: bool) -> Any:
        module.train(training)
        with torch.set_grad_enabled(training), torch._C._AutoDispatchBelowAutograd(), self:
            return module(images)


def run_for_shapes(module: torch.nn.Module, images: Tensor, training: bool) -> Any:
    return _ShapeRun().run(module, images, training)


def materialise(module: torch.nn.Module, images: Tensor, classes: int) -> None:
    """Show the module one batch, so that its lazy layers take their sizes."""
    with _restoring(tensor for tensor in module.buffers() if not is_lazy(tensor)):
        check_output(run_for_shapes(module, images, training=False), len(images), classes)


@contextmanager
def _restoring(tensors: Iterable[Tensor]) -> Iterator[None]:
    saved = [(tensor, tensor.detach().clone()) for tensor in tensors]
    yield
    for tensor, value in saved:
        _put_back(tensor, value)


def _put_back(tensor: Tensor, value: Tensor) -> None:
    """In place where it can be, so that tensors which share memory go on sharing it."""
    if tensor.shape != value.shape:
        tensor.data = value.clone()
    elif not torch.equal(tensor, value) and 0 not in tensor.stride():
        tensor.data.copy_(value)


class _Store:
    """The tensors that a module brings with it, numbered in order of first use."""

    def __init__(self) -> None:
        self.originals: list[Tensor] = []
        self.initial: list[Tensor] = []
        self._indices: dict[int, int] = {}
        self._bytes = 0

    def reference(self, tensor: Tensor) -> format.Stored:
        if id(tensor) not in self._indices:
            self._add(tensor)
        return format.Stored(self._indices[id(tensor)])

    def restore(self) -> None:
        for tensor, value in zip(self.originals, self.initial, strict=True):
            _put_back(tensor, value)

    def _add(self, tensor: Tensor) -> None:
        self._bytes += tensor.numel() * tensor.element_size()
        if self._bytes > limits.TENSOR_BYTES:
            raise format.too_large(f"{limits.TENSOR_BYTES >> 20} MiB of parameters and buffers")
        if len(self.originals) == limits.TENSORS:
            raise format.too_large(f"{limits.TENSORS:,} parameters, buffers and constants")
        self._indices[id(tensor)] = len(self.originals)
        self.originals.append(tensor)
        self.initial.append(tensor.detach().clone(memory_format=torch.contiguous_format))


class _Tracer(_ShapeRun):
    def __init__(self, store: _Store, images: Tensor) -> None:
        super().__init__()
        self.operations: list[format.Operation] = []
        self._store = store
        # Holding each tensor keeps its id from passing to another.
        self._values: dict[int, tuple[Tensor, format.Reference]] = {
            id(images): (images, format.Images())
        }

    def call(self, operator: Operator, arguments: dict[str, Any]) -> Any:
        if family(operator) in _READS_A_VALUE:
            raise not_capturable(
                "The model reads a tensor's value into Python, as `if`, .item() and "
                "BatchNorm(momentum=None) do. Use tensor operations such as torch.where instead."
            )
        if operator.namespace != "aten" or find_operator(operator.__name__) is None:
            raise not_capturable(
                f"The judge does not support the operator {family(operator)}: its cost or its "
                "result's shape is not known in advance. Use another layer or operation."
            )
        if family(operator) == "lift_fresh":
            # torch.tensor(...) makes a new tensor on every call, so the stored one is copied.
            operator = torch.ops.aten.clone.default
        encoded = {
            name: self.encode(argument)
            for name, argument in arguments.items()
            if name not in ("device", "pin_memory")
        }
        result = super().call(operator, arguments)
        position = len(self.operations)
        self.operations.append(
            format.Operation(operator.__name__, encoded, torch.is_grad_enabled())
        )
        given = {id(tensor) for tensor in tensors_in(list(arguments.values()))}
        for item, tensor in enumerate(tensors_in(result)):
            # A tensor that is handed back, changed in place or not, keeps its name as in Python.
            if id(tensor) not in given:
                reference = format.Computed(position, None if tensor is result else item)
                self._values[id(tensor)] = (tensor, reference)
        return result

    def encode(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self.encode(item) for item in argument]
        if isinstance(argument, Tensor):
            if type(argument) not in (Tensor, torch.nn.Parameter) or argument.is_sparse:
                raise not_capturable("The model uses a tensor subclass. Use plain tensors.")
            known = self._values.get(id(argument))
            return known[1] if known else self._store.reference(argument)
        if argument is None or isinstance(argument, int | str):
            return argument
        if isinstance(argument, float) and math.isfinite(argument):
            return argument
        if str(argument) in format.CONSTANTS:
            return format.Constant(str(argument))
        raise not_capturable(f"The judge cannot record a {type(argument).__name__} argument.")


def capture(
    module: torch.nn.Module,
    calls: Iterable[tuple[bool, int]],
    shape: DataShape,
    following: Callable[[list[format.Operation]], AbstractContextManager[object]] = nullcontext,
) -> tuple[format.Blueprint, list[Tensor]]:
    """The module's blueprint, and the module's own tensor for each of the blueprint's."""
    store = _Store()
    graphs = []
    for training, batch in calls:
        images = torch.randn(batch, *shape.image)
        tracer = _Tracer(store, images)
        try:
            with following(tracer.operations):
                output = tracer.run(module, images, training)
        finally:
            store.restore()
        check_output(output, batch, shape.classes)
        graphs.append(format.Trace(training, batch, tracer.operations, tracer.encode(output)))
    trained = {id(parameter) for parameter in module.parameters() if parameter.requires_grad}
    plan = format.Plan(graphs, [id(tensor) in trained for tensor in store.originals])
    return format.Blueprint(plan, store.initial), store.originals
