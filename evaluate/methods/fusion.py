"""Adding up `patch`'s evidence. The unit is one logit of the head's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..settings import PatchSettings
from ..tensors.grids import smooth
from .base import Evidence
from .place import Place

# Terms with no unit of their own are counted in spreads of good photos' peaks, at least this wide.
LEAST_SPREADS = {"dark": 0.5, "spots": 0.08, "overall": 0.05}
FAR_CEILING = -1  # below the usual peak of a good photo
MISSING = 20


class Fusion(nn.Module):
    """Each term is taken relative to its usual peak in held-out good photos."""

    usual_peak: Tensor  # (2, 1, 1): of the density and of the head
    scales: Tensor  # (3, 2): each other term's usual peak and its spread

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual_peak", torch.zeros(2, 1, 1))
        self.register_buffer("scales", torch.ones(len(LEAST_SPREADS), 2))

    def calibrate(self, evidence: Evidence, place: Place, settings: PatchSettings) -> None:
        peaks = _density_and_head(evidence, place, settings).amax((2, 3))
        self.usual_peak.copy_(peaks.median(0).values.view(2, 1, 1))
        for scale, (name, least) in zip(self.scales, LEAST_SPREADS.items(), strict=True):
            if name in evidence:
                peaks = _term(name, evidence, place, settings).amax((1, 2, 3))
                usual = peaks.median()
                scale.copy_(torch.stack([usual, (peaks.quantile(0.85) - usual).clamp(min=least)]))

    def cells(self, evidence: Evidence, place: Place, settings: PatchSettings) -> Tensor:
        mix, part = settings.mix, _part(evidence, settings)
        density, head = (_density_and_head(evidence, place, settings) - self.usual_peak).split(1, 1)
        # The others only ever add: they know nothing of defects that are not their own kind.
        cells = mix.density * density + mix.head * functional.softplus(head + settings.head_margin)
        for name, weight in (("dark", mix.dark), ("spots", mix.spots)):
            if weight and name in evidence:
                cells = cells + weight * functional.softplus(
                    self._spreads(name, evidence, place, settings)
                )
        cells = cells - place.is_far(part) * (cells - FAR_CEILING).clamp(min=0)
        return cells + MISSING * place.missing(part) * place.usual

    def overall(self, evidence: Evidence, place: Place, settings: PatchSettings) -> Tensor | float:
        """(N,): what the part as a whole adds to the score. It has no place on the map."""
        if not (settings.mix.overall and "overall" in evidence):
            return 0
        spreads = self._spreads("overall", evidence, place, settings).flatten()
        return settings.mix.overall * functional.softplus(spreads - 1)

    def _spreads(
        self, name: str, evidence: Evidence, place: Place, settings: PatchSettings
    ) -> Tensor:
        usual, spread = self.scales[list(LEAST_SPREADS).index(name)]
        return (_term(name, evidence, place, settings) - usual) / spread


def _term(name: str, evidence: Evidence, place: Place, settings: PatchSettings) -> Tensor:
    if name == "overall":
        return (evidence[name] + 1e-3).log()
    return evidence[name] * place.weight(_part(evidence, settings))


def _density_and_head(evidence: Evidence, place: Place, settings: PatchSettings) -> Tensor:
    """(N, 2, h, w)."""
    mix = settings.mix
    shares = {"density": 1 - mix.by_kind, "kinds": mix.by_kind}
    logs = [share * (evidence[name] + 1e-3).log() for name, share in shares.items() if share]
    density = settings.density_weight * torch.stack(logs).sum(0)
    if mix.relative:
        density = density - density.mean((2, 3), keepdim=True)
    defect = evidence.get("defect", torch.full_like(density, settings.head_prior))
    both = torch.cat([density, (defect + smooth(defect)) / 2], 1)
    return both + settings.density_weight * place.weight(_part(evidence, settings)).log()


def _part(evidence: Evidence, settings: PatchSettings) -> Tensor:
    """Before the heads have learnt, no part is found."""
    return (
        evidence["part"] if "part" in evidence else torch.zeros_like(next(iter(evidence.values())))
    )
