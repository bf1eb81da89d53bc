"""Adding up `patch`'s evidence. The unit is one logit of the head's."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ..settings import PatchSettings
from ..tensors.grids import smooth
from .base import Evidence
from .place import Place

# Terms with no unit of their own are counted in spreads of good photos' peaks, at least this wide.
LEAST_SPREADS = {"dark": 0.5, "spots": 0.08, "overall": 0.05}
FAR_CEILING = -1  # below the usual peak of a good photo
MISSING = 20
UNCALIBRATED = 100.0  # a usual peak at which a term adds nothing


@dataclass(frozen=True)
class Terms:
    """A batch's evidence as (N, 1, h, w) terms, each weakened away from the part."""

    evidence: Evidence
    place: Place
    settings: PatchSettings

    @cached_property
    def part(self) -> Tensor:
        """Before the heads have learnt, none is found."""
        return self.evidence.get("part", torch.zeros_like(next(iter(self.evidence.values()))))

    @cached_property
    def density(self) -> Tensor:
        by_kind = self.settings.mix.by_kind
        shares = {"density": 1 - by_kind, "kinds": by_kind}
        logs = sum(share * _log(self.evidence[name]) for name, share in shares.items() if share)
        return self.settings.density_weight * logs + self._off_part

    @cached_property
    def head(self) -> Tensor:
        logits = self.evidence.get("defect", torch.full_like(self.part, self.settings.head_prior))
        return (logits + smooth(logits)) / 2 + self._off_part

    def other(self, name: str) -> Tensor:
        if name == "overall":
            return _log(self.evidence[name])
        return self.evidence[name] * self.place.inside(self.part)

    def peaks(self, name: str) -> Tensor:
        if name == "overall":  # drift moves it so much that only varied views can say what is usual
            return _log(self.evidence["overall varied"]).flatten()
        return self.other(name).amax((1, 2, 3))

    @cached_property
    def _off_part(self) -> Tensor:
        return self.settings.density_weight * self.place.weight(self.part).log()


class Fusion(nn.Module):
    """Each term is taken relative to its usual peak in held-out good photos."""

    usual_peak: Tensor  # (2, 1, 1): of the density and of the head
    usual_level: Tensor  # the density's usual mean over a photo
    scales: Tensor  # (3, 2): each other term's usual peak and its spread

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual_peak", torch.zeros(2, 1, 1))
        self.register_buffer("usual_level", torch.zeros(()))
        self.register_buffer("scales", torch.tensor([[UNCALIBRATED, 1]] * len(LEAST_SPREADS)))

    def calibrate(self, terms: Terms) -> None:
        self.usual_level.copy_(terms.density.mean((1, 2, 3)).median())
        peaks = torch.cat([self._levelled(terms), terms.head], 1).amax((2, 3))
        self.usual_peak.copy_(peaks.median(0).values.view(2, 1, 1))
        for scale, (name, least) in zip(self.scales, LEAST_SPREADS.items(), strict=True):
            if name in terms.evidence:
                peaks = terms.peaks(name)
                usual = peaks.median()
                scale.copy_(torch.stack([usual, (peaks.quantile(0.85) - usual).clamp(min=least)]))

    def cells(self, terms: Terms) -> Tensor:
        mix, place = terms.settings.mix, terms.place
        cells = mix.density * (self._levelled(terms) - self.usual_peak[0])
        # The others only ever add: they know nothing of defects that are not of their own sort.
        cells = cells + mix.head * softplus(terms.head - self.usual_peak[1] + mix.head_margin)
        for name, weight in (("dark", mix.dark), ("spots", mix.spots)):
            if weight and name in terms.evidence:
                cells = cells + weight * softplus(self._spreads(name, terms))
        cells = cells - place.is_far(terms.part) * (cells - FAR_CEILING).clamp(min=0)
        return cells + MISSING * place.missing(terms.part) * place.usual

    def overall(self, terms: Terms) -> Tensor | float:
        """(N,): what the part as a whole adds to the score. It has no place on the map."""
        weight = terms.settings.mix.overall
        return weight and weight * softplus(self._spreads("overall", terms).flatten() - 1, beta=2)

    def _levelled(self, terms: Terms) -> Tensor:
        rise = terms.density.mean((2, 3), keepdim=True) - self.usual_level
        return terms.density - rise.clamp(0.0, terms.settings.mix.forgiven)

    def _spreads(self, name: str, terms: Terms) -> Tensor:
        usual, spread = self.scales[list(LEAST_SPREADS).index(name)]
        return (terms.other(name) - usual) / spread


def _log(distances: Tensor) -> Tensor:
    return (distances + 1e-3).log()
