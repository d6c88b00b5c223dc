"""The one reader of the YAML files that users write, and of ROS 2 parameter files."""

import contextlib
import difflib
import fnmatch
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from vif_saa.errors import InputError
from vif_saa.settings.schema import Settings, refuse_unknown

MAX_BYTES = 1 << 20
_ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")


class Section(dict[str, Any]):
    """A YAML mapping that remembers the line of each key."""

    def __init__(self, path: str, line: int) -> None:
        super().__init__()
        self.path, self.line = path, line
        self.lines: dict[str, int] = {}

    def error(self, key: str, problem: str) -> InputError:
        """Return an error that names the line of `key`, or of this section if it lacks `key`."""
        return InputError(f"{self.path}, line {self.lines.get(key, self.line)}: {problem}")

    @contextlib.contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Put the file and the line of `key` in front of an InputError raised inside."""
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None

    def check_keys(self, required: Collection[str], optional: Collection[str] = ()) -> None:
        """Refuse a key that is unknown or missing."""
        for key in self:
            with self.at(key):
                refuse_unknown([key], [*required, *optional])
        for key in required:
            if self.get(key) is None:
                raise self.error(key, f"{key} is missing; add it")

    def check_version(self, key: str, version: int) -> None:
        """Refuse a file whose format version, under `key`, is not `version`."""
        if key not in self:
            raise self.error(key, f"{key} is missing; a file of this kind has '{key}: {version}'")
        if self[key] not in (version, str(version)):
            raise self.error(key, f"{key} is {self[key]!r}; this release reads {version} only")


class _Loader(yaml.SafeLoader):
    """SafeLoader that makes Sections, and reads `1e-3` as a number as ROS and YAML 1.2 do."""

    path = ""

    def section(self, node: yaml.MappingNode) -> Section:
        section = Section(self.path, node.start_mark.line + 1)
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self.path}, line {line}: a key must be plain text")
            if key.value in section.lines:
                raise section.error(key.value, f"{key.value} is set again on line {line}; keep one")
            section.lines[key.value] = line
        self.flatten_mapping(node)
        for key, value in dict.fromkeys(node.value):
            section[key.value] = self.construct_object(value, deep=True)
            section.lines[key.value] = key.start_mark.line + 1
        return section


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.section)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?((\d+\.?\d*|\.\d+)[eE][-+]?\d+|\.\d+)$"),
    list("-+.0123456789"),
)


def read_yaml(path: str | Path) -> Section:
    """Read a YAML file whose top level is a mapping. Every mapping in it is a `Section`."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB; give a YAML settings file")
    try:
        loader = _Loader(content)
        loader.path = str(path)
        document = loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "indent with spaces" if "'\\t'" in str(error.problem) else "correct the YAML there"
        if "\N{NO-BREAK SPACE}".encode() in content:
            fix = "replace the file's no-break spaces with plain ones"
        elif error.context_mark and error.context_mark.line + 1 != line:
            fix += f" or on line {error.context_mark.line + 1}"
        raise InputError(f"{path}, line {line}: {error.problem}; {fix}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None
    except InputError:
        raise
    except (ValueError, KeyError) as error:  # a value that does not fit its explicit !!tag
        raise InputError(f"{path} has a bad value ({error}); correct it") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; give a YAML settings file") from None
    if not isinstance(document, Section):
        raise InputError(f"{path}, line 1: no settings found; write them as 'name: value'")
    return document


def _nodes(section: Section, prefix: str = "") -> Iterator[tuple[str, Section]]:
    """Yield each node pattern of a parameter file with its `ros__parameters`."""
    for key, value in section.items():
        if key == "ros__parameters" and prefix:
            if isinstance(value, Section):
                yield prefix, value
            elif value is not None:
                raise section.error(key, "ros__parameters must hold 'name: value' lines")
        elif isinstance(value, Section) and prefix.count("/") < 8:
            yield from _nodes(value, f"{prefix}/{key.strip('/')}")
        else:
            raise section.error(
                key, f"{key} is outside any node; indent it under 'NODE:' and 'ros__parameters:'"
            )


def read_parameters(
    path: str | Path, node: str, group: type[Settings], ignore: Collection[str] = ()
) -> dict[str, Any]:
    """Return the checked values of `group` that a ROS 2 parameter file gives to `node`.

    `node` is a name without namespace. Its own section overrides wildcard sections. `ignore`
    names parameters of the node that are not in `group`. Under a wildcard, an unknown name may be
    another node's, so it is refused only if it looks like a slip for one of `group`.
    """
    specs = group.specs()
    sections = [
        (pattern.rsplit("/", 1)[1] == node, section)
        for pattern, section in _nodes(read_yaml(path))
        if fnmatch.fnmatchcase(node, pattern.rsplit("/", 1)[1])
    ]
    if not sections:
        raise InputError(f"{path} has no parameters for the node {node}; put them under '{node}:'")
    values: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for named, section in sections:
        for name, value in section.items():
            if name not in specs and (name in ignore or name.split(".")[0] in _ROS_OWN):
                continue
            with section.at(name):
                if named or difflib.get_close_matches(name, specs, cutoff=0.8):
                    refuse_unknown([name], specs)
                    value = specs[name].check(name, value)
                    if named and own.setdefault(name, value) != value:
                        raise InputError(f"two nodes named {node} differ in {name}; keep one")
                    values[name] = value
    return values | own
