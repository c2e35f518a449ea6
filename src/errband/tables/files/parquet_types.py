"""What pandas and Arrow say of a Parquet file's columns in its metadata, and nowhere else."""

import base64
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Declared:
    """By name: the categories, pandas' own types, and the evenly spaced indexes."""

    categories: set[str]
    extensions: dict[str, str]
    indexes: dict[str, range]


def declared_types(arrow: Any, file: Any) -> Declared:
    """Read the metadata. Another program may have kept it while it changed the table."""
    schema, categories, extensions, indexes = file.schema_arrow, set(), {}, {}
    if stored := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        fields = arrow.ipc.read_schema(arrow.py_buffer(base64.b64decode(stored)))
        categories = {field.name for field in fields if arrow.types.is_dictionary(field.type)}
    about = schema.pandas_metadata or {}
    for column in about.get("columns", ()):
        name, kind = column.get("field_name", column["name"]), column["numpy_type"]
        if column["pandas_type"] == "categorical":
            categories.add(name)
        elif kind.startswith(("period[", "interval[")):
            extensions[name] = kind
    for index in about.get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            steps = range(index["start"], index["stop"], index["step"])
            if len(steps) == file.metadata.num_rows:
                indexes[str(index["name"])] = steps
    return Declared(categories, extensions, indexes)
