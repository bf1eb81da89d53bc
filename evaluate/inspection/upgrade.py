"""Reading a format-1 model as format 2."""

import re
from typing import Any

# Every setting that a format-1 score depends on. These are facts of that format, not defaults.
_SETTINGS: dict[str, dict[str, Any]] = {
    "pretrained": {"last_means_alone": True},
    "classifier": {"last_means_alone": True},
    "patch": {
        "third_stage_blocks": 3,
        "features": 448,
        "regions_across": 10,
        "heads": 1,
        "example_heads": False,
        "head_width": 96,
        "head_prior": -3,
        "off_part_weight": 0.7,
        "density_weight": 10,
        "reach": 4,
        "mixes": [
            {
                "density": 1,
                "by_kind": 0,
                "forgiven": 0,
                "head": 1,
                "head_margin": 1,
                "peak_cells": 8,
            }
            | dict.fromkeys(("dark", "spots", "overall"), 0)
        ],
    },
    "padim": {"channels": 100, "sigma": 4},
}
# Format 1 has none of these, and their blank values change no score.
ADDED_TENSORS = (
    "marks.",
    "filters.",
    "fusion.scales",
    "fusion.usual_level",
    "place.core",
    "place.least_area",
)
_RENAMED = {
    r"head\.": "heads.0.",
    r"gaussians?\.": "density.",
    "usual_place": "place.usual",
    "usual_peak": "fusion.usual_peak",
}


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept neither its photos' proportions nor their scores."""
    settings = {"method": header["method"], **_SETTINGS[header["method"]]}
    added = {"format_version": 2, "settings": settings, "proportions": None, "held_out_scores": []}
    return header | added


def upgraded_name(tensor: str) -> str:
    """Leaves a format-2 name as it is."""
    for old, new in _RENAMED.items():
        tensor = re.sub(f"^{old}", new, tensor)
    return tensor
