"""Running an entry's text, and following a packed one to the text that it stands for."""

import ast
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from types import CodeType, ModuleType
from typing import Any

from dlcg.contest import limits
from dlcg.contest.verdicts import Refusal, Verdict

ENTRY_FILE, ENTRY_MODULE = "<entry>", "entry"
_MOST_PACKINGS = 10

Instruction = tuple[CodeType, int]


class Script:
    def __init__(self, source: str) -> None:
        self._source = source
        self.unpacked: str | None = None
        """If the entry ends in an `exec`: the entry, with the text that this runs in its place."""

    @property
    def text(self) -> str:
        """What lines and columns refer to."""
        return self._source if self.unpacked is None else self.unpacked

    def run(self, builtins: dict[str, Any]) -> dict[str, Any]:
        """The names that the entry defines."""
        sys.modules[ENTRY_MODULE] = ModuleType(ENTRY_MODULE)
        names = vars(sys.modules[ENTRY_MODULE])
        names["__builtins__"] = builtins
        above, text = "", self._source
        for _ in range(_MOST_PACKINGS):
            code = "\n" * above.count("\n") + text
            with _refusing_syntax(self.text):
                whole = _compile(code)
                statements = ast.parse(code).body if "exec" in whole.co_names else []
            if (argument := _last_exec(statements)) is None:
                exec(whole, names)
                return names
            *before, call = statements
            exec(_compile(ast.Module(before, [])), names)
            if "exec" in names:
                # The name is the entry's own, and so is what it does.
                exec(_compile(ast.Module([call], [])), names)
                return names
            packed = eval(_compile(ast.Expression(argument), "eval"), names)
            if (payload := _as_text(packed)) is None:
                break
            if not _only_serves_packing(before, payload):
                above = self._text_before(call)
            self.unpacked, text = above + payload, payload
        exec(packed, names)
        return names

    def place(self, instruction: Instruction) -> tuple[int | None, int | None]:
        """Line and column. Python counts columns in bytes; players count characters."""
        code, offset = instruction
        line, _, column, _ = next(islice(code.co_positions(), offset // 2, None))
        lines = self.text.split("\n")
        if not line or line > len(lines):
            return None, None
        return line, 1 + len(lines[line - 1].encode()[: column or 0].decode(errors="ignore"))

    def _text_before(self, statement: ast.stmt) -> str:
        *above, line = self.text.split("\n")[: statement.lineno]
        start = line.encode()[: statement.col_offset].decode()
        text = "\n".join([*above, start]).rstrip("; \n")
        return f"{text}\n" if text else ""


def _last_exec(statements: list[ast.stmt]) -> ast.expr | None:
    """The argument, if the last statement is `exec(argument)`."""
    match statements[-1:]:
        case [ast.Expr(ast.Call(ast.Name("exec"), [argument], []))]:
            return None if isinstance(argument, ast.Starred) else argument
    return None


def _only_serves_packing(statements: list[ast.stmt], payload: str) -> bool:
    """Whether the statements are like `import zlib`, which the unpacked text does not need."""
    words = set(re.findall(r"\w+", payload))
    return all(
        isinstance(statement, ast.Import)
        and words.isdisjoint((each.asname or each.name).split(".")[0] for each in statement.names)
        for statement in statements
    )


def _as_text(argument: object) -> str | None:
    with suppress(SyntaxError, ValueError, LookupError):
        text = importlib.util.decode_source(argument) if type(argument) is bytes else argument
        if type(text) is str and len(text.encode()) <= limits.SOURCE_BYTES:
            return re.sub(r"\r\n?", "\n", text)
    return None


def _compile(source: Any, mode: str = "exec") -> CodeType:
    code: CodeType = compile(source, ENTRY_FILE, mode, dont_inherit=True)
    return code


@contextmanager
def _refusing_syntax(text: str) -> Iterator[None]:
    too_deep = Refusal(Verdict.TOO_LARGE, "The code is nested too deeply for Python. Flatten it.")
    try:
        yield
    except SyntaxError as error:
        if "too many" in error.msg:
            raise too_deep from error
        line = "".join(text.split("\n")[(error.lineno or 1) - 1 :][:1])
        if command := re.match(r"\s*((%%?|!)\w+)", line):
            message = f"`{command[1]}` is a notebook's command, not Python. Remove this line."
        else:
            message = f"Python cannot parse this: {error.msg}."
        place = (error.lineno or None, max(1, error.offset or 1))
        raise Refusal(Verdict.SYNTAX_ERROR, message, *place) from error
    except ValueError as error:
        raise Refusal(Verdict.SYNTAX_ERROR, f"Python cannot parse this: {error}.") from error
    except (RecursionError, MemoryError) as error:
        raise too_deep from error
