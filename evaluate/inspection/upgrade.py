"""Reading a format-1 model as format 2."""

import re
from typing import Any

# Every setting that a format-1 score depends on. These are facts of that format, not defaults.
_SETTINGS: dict[str, dict[str, float]] = {
    "pretrained": {},
    "classifier": {},
    "patch": {
        "third_stage_blocks": 3,
        "features": 448,
        "regions_across": 10,
        "heads": 1,
        "head_width": 96,
        "head_prior": -3,
        "off_part_weight": 0.7,
        "density_weight": 10,
        "head_margin": 1,
        "peak_cells": 8,
    },
    "padim": {"channels": 100, "sigma": 4},
}


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept neither its photos' proportions nor their scores."""
    settings = {"method": header["method"], **_SETTINGS[header["method"]]}
    added = {"format_version": 2, "settings": settings, "proportions": None, "held_out_scores": []}
    return header | added


def upgraded_name(tensor: str) -> str:
    """Leaves a format-2 name as it is."""
    return re.sub(r"^head\.", "heads.0.", re.sub(r"^gaussians?\.", "density.", tensor))
