"""What the name of a folder, a file or a class says about the photos that it stands for."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ..plumbing.files import printable

Verdict = Literal["good", "bad", "unsure"]
Split = Literal["train", "val", "test"]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GOOD = _set(
    "good ok okay normal normals pass passed accept accepted acceptable flawless faultless intact "
    "healthy conforming compliant nominal golden gut gutteile bon bueno conforme "
    "良品 正常 合格 合格品 양품 정상"
)
BAD = _set(
    "bad ko ng nok nio fail fails failed failure failures def defect defects defected defective "
    "defectives abnormal anomaly anomalies anomalous reject rejects rejected scrap scrapped fault "
    "faults faulty flaw flaws flawed damage damaged schlecht ausschuss defekt fehler mauvais "
    "defaut défaut malo defecto 不良 不良品 异常 異常 缺陷 不合格 不合格品 瑕疵 불량"
)
KINDS = _set(
    "scratch scratches scratched crack cracks cracked dent dents dented stain stains stained rust "
    "rusty broken bent burr burrs chipped contamination contaminated corrosion corroded deformed "
    "blowhole pitting pitted porosity inclusion crazing torn missing misplaced dirty kratzer "
    "rotten spoiled mouldy moldy burnt worn scuffed blemished warped misaligned leaking smudged "
    "discoloured discolored"
)
MASKS = _set("mask masks gt groundtruth")
ANNOTATIONS = _set("label labels annotation annotations ann anno seg segmentation segmentations")
# These are labels only when they are the whole name: `io_board` is a part.
_ALONE: dict[str, Verdict] = {
    **dict.fromkeys(_set("io free clean perfect"), "good"),
    **dict.fromkeys(_set("hole holes error errors nc"), "bad"),
    **dict.fromkeys(_set("positive negative pos neg yes no true hold blocked returns"), "unsure"),
}
_DOUBTS = _set(
    "maybe almost unsure uncertain borderline false suspect unknown unlabeled unlabelled unsorted "
    "review rework quarantine quarantined"
)
# A label inside one of these is part of a name, and says nothing of the photos.
_COMPOUND = re.compile(
    r"\b((high|low|band|by|first|second|single|multi) pass|fail safe"
    r"|(defect|anomaly|fault|flaw|crack|scratch|rust) (detection|detector|inspection|sensor))\b"
)
_NEGATIONS = _set("no not non un without zero n nicht kein ohne sans sin")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(_set("train training"), "train"),
    **dict.fromkeys(_set("val valid validation"), "val"),
    **dict.fromkeys(_set("test testing"), "test"),
}
_FILLER = _set(
    "image images img imgs jpeg photo photos picture pictures pics data set sample samples "
    "parts public instances coco shots dataset split"
)
_LABELS = GOOD | BAD | KINDS
_MARK_WORDS = MASKS | ANNOTATIONS
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_SPELLINGS = {
    "gt": r"ground[\W_]*truths?",
    "nio": r"(?<![a-z])n\.?i\.?o\.?(?![a-z])",
    "io": r"(?<![a-z])i\.?o\.?(?![a-z])",
    "nok": r"(?<![a-z])nok(?![a-z])",
}
_SPELLING = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _SPELLINGS.items()), re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_HASH = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}", re.IGNORECASE)


@dataclass(frozen=True)
class Meaning:
    verdict: Verdict | None
    split: Split | None
    masks: bool
    annotations: bool
    is_plain: bool  # it says nothing else, as `OK_images` does and `ok_front` does not
    key: str  # the same for `train_images` and `train_masks`; empty for `images`

    @property
    def names_marks(self) -> bool:
        return self.masks or self.annotations

    @property
    def is_filler(self) -> bool:
        """Whether it only says "photos", as `images` and `Data` do."""
        return not (self.key or self.names_marks)


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning:
    found = words(name)
    kept = [word for word in found if word not in _FILLER and word not in _MARK_WORDS]
    telling = [word for word in kept if not word.isdecimal()]
    verdict = _ALONE.get("".join(telling)) or _verdict(_COMPOUND.sub("", " ".join(found)).split())
    known = _LABELS | _NEGATIONS
    return Meaning(
        verdict,
        next((_SPLITS[word] for word in found if word in _SPLITS), None),
        not MASKS.isdisjoint(found),
        not ANNOTATIONS.isdisjoint(found),
        all(word in _SPLITS or (verdict and (word in known or word in _ALONE)) for word in telling),
        " ".join(_SPLITS.get(word, word) for word in kept) if found else name,
    )


def file_verdict(stem: str) -> Verdict | None:
    """Only a clear word counts: `pos_3` and `no_12` are ordinary names for photos."""
    said = file_meaning(stem)
    return None if "".join(said.key.replace("0", "").split()) in _ALONE else said.verdict


def contradicts_good(stem: str) -> bool:
    """`NG_3` cannot be a good part, but `bent_clip_3` and `scratch_pad_3` can."""
    return file_verdict(stem) == "bad" and not names_a_kind(stem)


def names_a_kind(name: str) -> bool:
    return not KINDS.isdisjoint(words(name))


def file_meaning(stem: str) -> Meaning:
    """What `NG_017` or `3_mask` says. Hashes spell "bad" and "def" by chance."""
    return meaning(_NUMBER.sub("0", _HASH.sub("", stem)))  # so that a series is read only once


def words(name: str) -> list[str]:
    """`NotOK_2` and `notok 2` are both "not", "ok" and "2"."""
    name = _SPELLING.sub(lambda found: f" {found.lastgroup} ", printable(name))
    return [part for word in _WORD.findall(name) for part in _unglued(word.casefold())]


@lru_cache(maxsize=4096)
def _unglued(word: str) -> tuple[str, ...]:
    if word not in _LABELS:
        for start, end in ((word[:cut], word[cut:]) for cut in range(2, len(word) - 1)):
            if (start in _NEGATIONS and end in _LABELS) or (
                start in _LABELS and (end in _FILLER or end in ("free", "frei"))
            ):
                return start, end
    return (word,)


def _verdict(found: list[str]) -> Verdict | None:
    said: set[Verdict] = set()
    for before, word, after in zip(["", *found], found, [*found[1:], ""], strict=False):
        if word in _LABELS:
            is_negated = before in _NEGATIONS or after in ("free", "frei")
            said.add("good" if (word in GOOD) != is_negated else "bad")
    if said == {"bad"}:
        return "bad"
    return "unsure" if len(said) > 1 or not _DOUBTS.isdisjoint(found) else next(iter(said), None)
