"""Generates the config's JSON Schema: `python -m reprobot.config.schema > reprobot.schema.json`."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from reprobot.config.model import Config


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema() -> dict[str, Any]:
    return {"$schema": _Untitled.schema_dialect, **Config.model_json_schema(schema_generator=_Untitled)}


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
