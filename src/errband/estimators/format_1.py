"""Rewriting a manifest of format 1 as one of format 2.

Format 1 knew its experts by position, and left to the code many constants that prediction uses.
The numbers here are those of its release, and must never follow a change in the settings.
"""

from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np

from errband.storage.codec import decode
from errband.tables.table import Table, digest_labels

Record: TypeAlias = dict[str, Any]
_FAMILIES = {"ErrbandRegressor": "default", "PBPRegressor": "pbp"}  # the others have a `method`
_TAGS = {"PointNetwork": "point", "NeuralLinear": "last_layer", "NetworkMember": "network"}
_TAGS |= {"ForestMember": "trees", "ProcessMember": "kernel"}
_EXPERTS = {
    "smooth": ("smooth_networks", ["noise_shape", "bounds"]),
    "stepped": ("stepped_networks", ["noise_shape", "bounds", "jumps"]),
    "forests": ("forest", ["jumps"]),
    "processes": ("process", ["noise_level", "novelty", "pilot"]),
}


def migrate(manifest: Record) -> Record:
    """Return the manifest in format 2. Its arrays are in place, and stay as they are."""
    old = _plain(manifest)
    setup, state, rows = old["setup"], old["state"], old["rows"]
    scaling, fields = setup.pop("target"), setup["schema"]["fields"]
    named = {"name": setup.pop("target_name"), "unit": setup.pop("target_unit", "")}
    target = named | {key: values.item() for key, values in scaling.items()}
    target["bounds"] = setup.pop("bounds")
    if old["model"] == "ErrbandRegressor":
        target["skew"], state = state["warp"], _default_model(state)
    low, high = (target["centre"] + sds * target["scale"] for sds in (-2, 2))
    setup["schema"]["targets"] = [{"name": named["name"] or "", "low": low, "high": high}]
    for field in fields:
        many = len(field["levels"]) > 48
        field |= {"indicators": 32 if many else len(field["levels"]), "code_width": 16 * many}
        field["tolerance"] = 1e-7 * (
            max(abs(field["low"]), abs(field["high"])) if field["kind"] == "number" else 1
        )
    setup["batches"] = [{"digest": digest, "rows": 0} for digest in setup["batches"]]
    unknown = {"orders": _orders(len(fields)), "floor": 0.02}
    return {
        "written_by": old["written_by"],
        "model": _FAMILIES.get(old["model"]) or old["parameters"]["method"],
        "parameters": old["parameters"],
        "setup": setup | {"targets": [target], "unknown": unknown, "farthest": 1e6},
        "outputs": [{"state": state}],
        "rows": rows and _rows(rows, named, updated=len(setup["batches"]) > 1),
    }


def _plain(node: Any) -> Any:
    """Take off the wrappers of records, mappings and infinite numbers."""
    if isinstance(node, list):
        return list(map(_plain, node))
    if not isinstance(node, dict):
        return node
    if node.keys() == {"kind", "fields"}:
        tag = {"kind": _TAGS[node["kind"]]} if node["kind"] in _TAGS else {}
        return tag | {name: _plain(value) for name, value in node["fields"].items()}
    if node.keys() == {"items"}:
        return dict(_plain(node["items"]))
    return float(node["float"]) if "float" in node else {k: _plain(v) for k, v in node.items()}


def _default_model(old: Record) -> Record:
    known, calibration, found = old["known"], old["calibration"], old["diagnostics"]
    experts = {
        name: {"roles": roles, "members": old["experts"][key]}
        for key, (name, roles) in _EXPERTS.items()
    }
    experts["stepped_networks"]["ramps"] = old["experts"]["ramps"]
    for member in old["experts"]["smooth"] + old["experts"]["stepped"]:
        member["log_noise_limits"] = [-9.0, 4.0]
    blend = {"least_noise": 1e-14, "novelty": 3.0} | calibration.pop("blend")
    blend["usual_variance"] = {"process": blend.get("usual_variance", np.inf)}
    blend |= {"experts": list(experts), "noise_shape_from": list(experts)[:2]}
    if calibration["modes"]:
        calibration["modes"]["narrowest"] = 0.1
    growth = {"linear": 0.05, "quadratic": 0.4, "far": 0.05, "far_from": 2.0, "far_span": 8.0}
    ordinary = {
        "input_range": known | {"reach": np.maximum(known["high"] - known["low"], 1) / 2},
        "experts": experts,
        "blend": blend,
        "spread": 3.0,
        "usual_spread": 0.5,
        "gaps": old["gaps"] | {"growth": growth},
        "calibration": calibration,
    }
    return {"ordinary": ordinary, "diagnostics": found | {"extreme": found["wild"]}}


def _rows(old: Record, target: Record, updated: bool) -> Record:
    """Format 1 shows that a model was updated, but not which rows came so."""
    rows = old | {"observed": {"values": old["y"]}, "target": target}
    if old["groups"]:
        labels = decode(old["groups"], Table)
        rows["groups"] = digest_labels(labels, labels.names[0])
    updated |= old["table"]["origin"]["source"] == "the joined table"
    return rows | {"added": np.full(len(old["y"]), updated)}


def _orders(columns: int) -> Any:
    """Return the order of each column's 16 stand-ins, which that release drew from NumPy.

    The file holds `default_rng(column).permutation(16)` for 20,000 columns, four bits an entry.
    """
    packed = np.frombuffer(
        files(__package__).joinpath("format_1_orders.bin").read_bytes(), np.uint8
    )
    packed = np.resize(packed, 8 * columns)
    return np.c_[packed >> 4, packed & 15].reshape(columns, 16).astype(np.int32)
