"""A course: a rules file, read, and the name that it goes by."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec
import yaml
from msgspec.structs import replace

from dlcg.contest import limits
from dlcg.contest.rules import Rules
from dlcg.contest.times import is_by, now, parse_time
from dlcg.errors import BadInput


@dataclass(frozen=True)
class Course:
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
    def training_digest(self) -> str:
        return self.rules.training_digest()

    @property
    def board_name(self) -> str:
        """Scores on the validation set are kept and ranked apart from the final ones."""
        return f"{self.name}.validation" if self.is_validation else self.name

    @property
    def on_validation(self) -> "Course | None":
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
        """The organiser's own training and test sets, if the course has them."""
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


def parse_rules(content: bytes, path: Path) -> Rules:
    if len(content) > limits.RULES_BYTES:
        raise BadInput(f"{path} is over {limits.RULES_BYTES:,} bytes, the limit for a rules file.")
    try:
        document = yaml.load(content, _RulesLoader)
        if not isinstance(document, dict):
            raise BadInput(
                f"{path} holds no `key: value` lines. Start from a copy of classic.yaml."
            )
        if document.get("deadline") is not None:
            document["deadline"] = _deadline(str(document["deadline"]))
        # Not strict, because PyYAML reads `1e-2` as a string.
        return msgspec.convert(document, Rules, strict=False)
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Use spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise BadInput(f"{path}{where}: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply to be a rules file.") from error
    except (msgspec.ValidationError, ValueError) as error:
        reason = str(error).replace("`$.", "`")
        raise BadInput(f"{path}: {reason}.{_choices(reason)}") from error


def _deadline(text: str) -> datetime:
    if (deadline := parse_time(text)).tzinfo is None:
        raise ValueError(
            "`deadline` needs a time zone, since machines differ in theirs. Write it as in "
            f"{deadline} +01:00, or with UTC"
        )
    return deadline


def _choices(reason: str) -> str:
    """msgspec says that a word is wrong, but not which words are right."""
    place = re.fullmatch(r"Invalid enum value .* - at `([\w.]+)`", reason, re.DOTALL)
    if not place:
        return ""
    kind: Any = Rules
    for key in place[1].split("."):
        kind = get_type_hints(kind)[key]
    return f" Use one of: {', '.join(map(str, get_args(kind)))}."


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
