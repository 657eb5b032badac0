"""A course: a rules file, read, and the name that it goes by."""

import importlib.util
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from dlcg.contest import limits
from dlcg.contest.rules import Rules
from dlcg.contest.spelling import respelt
from dlcg.contest.times import is_by, now
from dlcg.errors import BadInput

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True, eq=False)
class Course:
    """Each command reads its courses anew, so what it learns of their data is kept by identity."""

    path: Path
    rules: Rules
    selector: str
    """What `--rules` takes for this course: its name, or else its file."""
    is_validation: bool = False
    """Whether the public validation set stands in `rules` for the private test set."""

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def digest(self) -> str:
        return self.rules.digest()

    @cached_property
    def digests(self) -> set[str]:
        """Those by which a stored result may know these very rules."""
        return {self.digest, self.rules.digest_as_typed()}

    @cached_property
    def training_digest(self) -> str:
        return self.rules.training_digest()

    @property
    def board_name(self) -> str:
        """Scores on the validation set are kept and ranked apart from the final ones."""
        return f"{self.name}.validation" if self.is_validation else self.name

    @property
    def on_validation(self) -> Course | None:
        if self.is_validation or self.rules.data.validation is None:
            return None
        data = replace(self.rules.data, test=self.rules.data.validation)
        return Course(self.path, replace(self.rules, data=data), self.selector, is_validation=True)

    @property
    def has_its_data(self) -> bool:
        """Public data can always be fetched."""
        return all(path.exists() for path in self.own_data)

    @property
    def is_over(self) -> bool:
        return not is_by(now(), self.rules.deadline)

    @property
    def own_data(self) -> list[Path]:
        """The organiser's own training set, and the test set if the rules name one."""
        parts = (self.rules.data.train, self.rules.data.test)
        return [self.path.parent / Path(part).expanduser() for part in parts if part is not None]

    @property
    def has_private_test_set(self) -> bool:
        """Nothing tells whether players have an organiser's own test set, so none is shown."""
        return self.rules.data.test is not None and not self.is_validation

    @property
    def is_practice(self) -> bool:
        return self.rules.data.name == "practice"

    @property
    def title(self) -> str:
        """The name as shown, so that generated images never pass for a real data set."""
        if self.is_validation:
            return f"{self.name} (validation set, not the final score)"
        label = "generated images" if self.name == "practice" else "practice: generated images"
        return f"{self.name} ({label})" if self.is_practice else self.name

    def require_imports(self) -> None:
        """Otherwise a slip in the rules, or a lack of this machine's, would be an entry's crash."""
        for package in self.rules.imports:
            if package not in sys.modules and not importlib.util.find_spec(package):
                raise BadInput(
                    f"{self.path}: `imports` names {package}, which is not installed. "
                    "Correct the name, or install it."
                )


def parse_rules(content: bytes, path: Path) -> Rules:
    if len(content) > limits.RULES_BYTES:
        raise BadInput(f"{path} is over {limits.RULES_BYTES:,} bytes, the limit for a rules file.")
    try:
        document = yaml.load(content, _RulesLoader)
        if not isinstance(document, dict):
            raise BadInput(
                f"{path} holds no `key: value` lines. Start from a copy of classic.yaml."
            )
        # Not strict, because PyYAML reads `1e-2` as a string.
        return msgspec.convert(respelt(document), Rules, strict=False)
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Use spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if "\N{NO-BREAK SPACE}".encode() in content:
            hint = " The file has no-break spaces, as from a web page. Use plain ones."
        raise BadInput(f"{path}{where}: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply to be a rules file.") from error
    except (msgspec.ValidationError, ValueError) as error:
        reason = str(error).replace("`$.", "`")
        raise BadInput(f"{path}: {reason}.") from error


class _RulesLoader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                raise yaml.MarkedYAMLError(None, None, "expected a plain key", key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"the key `{key.value}` is given twice", key.start_mark
                )
            seen.add(key.value)
        return super().construct_mapping(node, deep)
