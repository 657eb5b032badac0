"""What kernels are written in: Python values whose operators write LLVM instructions.

A kernel's function runs once, when it is compiled. Python's own loops and conditions therefore
unroll and specialise it, while `loop` and `when` become loops and branches in the machine code.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Union

from llvmlite import ir

FLOAT, DOUBLE, BYTE, WORD, LONG = ir.FloatType(), ir.DoubleType(), *map(ir.IntType, (8, 32, 64))
POINTER = ir.PointerType()

Operand = Union["Value", float]


@dataclass
class Writing:
    """The function that is being written."""

    builder: Any = None
    lanes: int = 0


writing = Writing()


def _binary(real: str, whole: str, swap: bool = False) -> Callable[[Value, Operand], Value]:
    def operate(value: Value, other: Operand) -> Value:
        left, right = _alike(other, value) if swap else _alike(value, other)
        return Value(getattr(writing.builder, real if value.is_real else whole)(left, right))

    return operate


def _comparison(sign: str) -> Callable[[Value, Operand], Value]:
    def compare(value: Value, other: Operand) -> Value:
        how = writing.builder.fcmp_ordered if value.is_real else writing.builder.icmp_signed
        return Value(how(sign, *_alike(value, other)))

    return compare


class Value:
    """A number, or a vector of one number for each lane. Mixing the two repeats the number."""

    def __init__(self, code: Any) -> None:
        self.code = code
        self.is_vector = isinstance(code.type, ir.VectorType)
        self.element = code.type.element if self.is_vector else code.type
        self.is_real = self.element in (FLOAT, DOUBLE)

    __add__ = __radd__ = _binary("fadd", "add")
    __mul__ = __rmul__ = _binary("fmul", "mul")
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _binary("fdiv", ""), _binary("fdiv", "", swap=True)
    __floordiv__, __mod__ = _binary("", "udiv"), _binary("", "urem")
    __and__, __or__, __xor__ = _binary("", "and_"), _binary("", "or_"), _binary("", "xor")
    __lshift__, __rshift__ = _binary("", "shl"), _binary("", "lshr")
    __lt__, __le__, __gt__, __ge__, equals = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def __neg__(self) -> Value:
        return Value(writing.builder.fneg(self.code)) if self.is_real else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return _intrinsic("fabs", self)

    def __bool__(self) -> bool:
        raise TypeError("A value is known only when the kernel runs. Use `when` or `where`.")

    def to(self, element: Any) -> Value:
        """The same number in another type. Bytes have no sign."""
        builder = writing.builder
        if element in (FLOAT, DOUBLE):
            resize = builder.fpext if element == DOUBLE else builder.fptrunc
            convert = resize if self.is_real else builder.sitofp
        elif element.width < self.element.width:
            convert = builder.trunc
        else:
            convert = builder.zext if self.element == BYTE else builder.sext
        return Value(convert(self.code, _shaped(element, self.is_vector)))

    def bits_as(self, element: Any) -> Value:
        return Value(writing.builder.bitcast(self.code, _shaped(element, self.is_vector)))

    def first_lane(self) -> Value:
        return Value(writing.builder.extract_element(self.code, WORD(0)))

    def shuffled(self, other: Value, order: Sequence[int]) -> Value:
        """Lanes picked from this vector followed by the other."""
        picks = _shaped(WORD, True)(list(order))
        return Value(writing.builder.shuffle_vector(self.code, other.code, picks))


class Pointer:
    """Indexing reads or writes one number, and `load` and `store` a vector of them."""

    def __init__(self, code: Any, element: Any) -> None:
        self.code, self.element = code, element

    def __add__(self, offset: Operand) -> Pointer:
        index = offset.code if isinstance(offset, Value) else LONG(offset)
        code = writing.builder.gep(self.code, [index], source_etype=self.element)
        return Pointer(code, self.element)

    def __getitem__(self, offset: Operand) -> Value:
        value = Value(writing.builder.load((self + offset).code, typ=self.element))
        return value if value.is_real else value.to(LONG) if self.element != LONG else value

    def __setitem__(self, offset: Operand, value: Operand) -> None:
        code = value.code if isinstance(value, Value) else self.element(value)
        writing.builder.store(code, (self + offset).code)

    def load(self, offset: Operand = 0) -> Value:
        kind = _shaped(self.element, True)
        return Value(writing.builder.load((self + offset).code, typ=kind, align=4))

    def store(self, offset: Operand, value: Value) -> None:
        writing.builder.store(spread(value).code, (self + offset).code, align=4)

    def prefetch(self, offset: Operand) -> None:
        """Ask for a line of memory early. This never faults, whatever the address."""
        address = writing.builder.bitcast((self + offset).code, POINTER)
        call("llvm.prefetch.p0", ir.VoidType(), address, WORD(0), WORD(3), WORD(1))

    def row(self, index: Operand, width: int) -> list[Value]:
        """One row of a table with this many columns."""
        start = self + index * width
        return [start[column] for column in range(width)]


class Variable:
    """A value that a loop or a branch can change."""

    def __init__(self, first: Value) -> None:
        builder = writing.builder
        with builder.goto_entry_block():
            self._place = builder.alloca(first.code.type)
        self.value = first

    @property
    def value(self) -> Value:
        return Value(writing.builder.load(self._place))

    @value.setter
    def value(self, value: Value) -> None:
        writing.builder.store(value.code, self._place)


def constant(number: float, element: Any = FLOAT) -> Value:
    return Value(element(number))


def zeros() -> Value:
    return spread(constant(0))


def lane_numbers() -> Value:
    return Value(_shaped(WORD, True)(list(range(writing.lanes))))


def spread(value: Value) -> Value:
    """The number in every lane."""
    if value.is_vector:
        return value
    empty = _shaped(value.element, True)(ir.Undefined)
    first = Value(writing.builder.insert_element(empty, value.code, WORD(0)))
    return first.shuffled(first, [0] * writing.lanes)


def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
    if not isinstance(then, Value) and not isinstance(otherwise, Value):
        then = constant(then)
    codes = _alike(then, otherwise, vector=condition.is_vector)
    return Value(writing.builder.select(condition.code, *codes))


def minimum(value: Value, limit: Operand) -> Value:
    """NaN stays NaN, here and in `maximum`."""
    return where(value > limit, limit, value)


def maximum(value: Value, limit: Operand) -> Value:
    return where(value < limit, limit, value)


def fma(left: Operand, right: Operand, addend: Operand) -> Value:
    """`left * right + addend`, rounded once."""
    return _intrinsic("fma", left, right, addend)


def sqrt(value: Value) -> Value:
    return _intrinsic("sqrt", value)


def loop(start: Operand, stop: Operand | None = None, step: Operand = 1) -> Iterator[Value]:
    """Like `range`, with a positive step."""
    builder = writing.builder
    start, stop = (0, start) if stop is None else (start, stop)
    counter = Variable(constant(0, LONG) + start)
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch((counter.value < stop).code, body, after)
    builder.position_at_end(body)
    yield counter.value
    counter.value += step
    builder.cbranch((counter.value < stop).code, body, after)
    builder.position_at_end(after)


def when(condition: Value) -> AbstractContextManager[None]:
    branch: AbstractContextManager[None] = writing.builder.if_then(condition.code)
    return branch


def call(name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions or the C library's."""
    module = writing.builder.module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = module.globals.get(name) or ir.Function(module, signature, name)
    return writing.builder.call(function, arguments)


def _intrinsic(name: str, *operands: Operand) -> Value:
    codes = _alike(*operands)
    first = Value(codes[0])
    suffix = f"v{writing.lanes}" * first.is_vector + first.element.intrinsic_name
    return Value(call(f"llvm.{name}.{suffix}", codes[0].type, *codes))


def _shaped(element: Any, vector: bool) -> Any:
    return ir.VectorType(element, writing.lanes) if vector else element


def _alike(*operands: Operand, vector: bool = False) -> list[Any]:
    values = [operand for operand in operands if isinstance(operand, Value)]
    vector = vector or any(value.is_vector for value in values)
    element = values[0].element

    def code(operand: Operand) -> Any:
        if isinstance(operand, Value):
            return (spread(operand) if vector else operand).code
        number = element(operand)
        return _shaped(element, True)([number] * writing.lanes) if vector else number

    return list(map(code, operands))
