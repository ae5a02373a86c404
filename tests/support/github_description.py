"""GitHub's own descriptions of its API: they shape the stand-in's objects, and check all that it sends and receives."""

import json
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import graphql
import jsonschema
import platformdirs

from tests.support.sandboxes import program

CACHE = platformdirs.user_cache_path("reprobot-tests")

_BLANKS = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": []}
_TYPES = {dict: "object", list: "array", str: "string", int: "integer", bool: "boolean"}


def _from_npm(package, member):
    path = CACHE / f"{package.strip('@').replace('/', '-')}.json"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            subprocess.run([program("npm"), "pack", "--silent", package], cwd=folder, check=True, capture_output=True)
            with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
                Path(folder, "member").write_bytes(archive.extractfile(f"package/{member}").read())
            Path(folder, "member").replace(path)
    return json.loads(path.read_bytes())


@cache
def rest():
    return _from_npm("@octokit/openapi@24.0.0", "generated/api.github.com.json")


@cache
def graphql_schema():
    return graphql.build_client_schema(_from_npm("@octokit/graphql-schema@16.0.0", "schema.json"), assume_valid=True)


def _resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = rest()["components"][kind][name]
    return node


def _nullable(keyword):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""

    def check(validator, value, instance, schema):
        if not (instance is None and schema.get("nullable")):
            yield from jsonschema.Draft4Validator.VALIDATORS[keyword](validator, value, instance, schema)

    return check


_Validator = jsonschema.validators.extend(
    jsonschema.Draft4Validator,
    {
        "$ref": lambda validator, value, instance, _: validator.descend(instance, _resolved({"$ref": value})),
        **{keyword: _nullable(keyword) for keyword in ("type", "enum", "allOf", "anyOf", "oneOf")},
    },
)


def validate(schema, instance):
    error = jsonschema.exceptions.best_match(_Validator(schema).iter_errors(instance))
    assert error is None, f"{error.json_path}: {error.message[:300]}"


def component(name):
    return rest()["components"]["schemas"][name]


def build(name, fields):
    """The object of that name, with `fields`, which must all be described, and blanks for the other required ones."""
    return _filled(component(name), fields)


def _flat(schema, value):
    schema = _resolved(schema)
    choices = [_flat(choice, value) for choice in schema.get("oneOf", schema.get("anyOf", ()))]
    if choices:
        return next((choice for choice in choices if choice.get("type") == _TYPES.get(type(value))), choices[0])
    if "allOf" not in schema:
        return schema
    parts = [_flat(part, value) for part in schema["allOf"]]
    properties = {}
    for part in parts:
        for key, described in part.get("properties", {}).items():
            properties.setdefault(key, {"allOf": []})["allOf"].append(described)
    merged = {key: value for part in reversed(parts) for key, value in part.items()}
    required = [key for part in parts for key in part.get("required", ())]
    nullable = schema.get("nullable") or all(part.get("nullable") for part in parts)
    return {**merged, "properties": properties, "required": required, "nullable": nullable}


def _filled(schema, value=...):
    schema = _flat(schema, value)
    if value is ...:
        if schema.get("nullable"):
            return None
        value = schema["enum"][0] if "enum" in schema else _BLANKS.get(schema.get("type"), {})
    if isinstance(value, list):
        return [_filled(schema["items"], item) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    assert value.keys() <= properties.keys(), f"GitHub describes no {value.keys() - properties.keys()}"
    keys = dict.fromkeys([*schema.get("required", ()), *value])
    return {key: _filled(properties.get(key, {}), value.get(key, ...)) for key in keys}


@cache
def _routes():
    """Those with the fewest variables first, so that `issues/comments/1` is not read as an issue's number."""
    templates = sorted(rest()["paths"], key=lambda template: template.count("{"))
    patterns = (re.sub(r"\{([\w-]+)}", _variable, template) for template in templates)
    return [
        (re.compile(pattern), rest()["paths"][template]) for pattern, template in zip(patterns, templates, strict=True)
    ]


def _variable(found):
    name = found[1].replace("-", "_")
    return f"(?P<{name}>{'.+' if name == 'path' else '[0-9]+' if name in ('issue_number', 'comment_id') else '[^/]+'})"


def operation_for(verb, path):
    for pattern, operations in _routes():
        if verb.lower() in operations and (found := pattern.fullmatch(path)):
            return operations[verb.lower()], found.groupdict()
    raise AssertionError(f"GitHub has no {verb} {path}")


def check_request(operation, query, body):
    described = {one["name"]: one["schema"] for one in map(_resolved, operation.get("parameters", ()))}
    for name, text in query.items():
        validate(described[name], int(text) if described[name].get("type") == "integer" else text)
    if body is not None or operation.get("requestBody", {}).get("required"):
        validate(operation["requestBody"]["content"]["application/json"]["schema"], body)


def check_reply(operation, status, body):
    content = _resolved(operation["responses"][str(status)]).get("content")
    if content:
        validate(content["application/json"]["schema"], body)
    else:
        assert body is None
