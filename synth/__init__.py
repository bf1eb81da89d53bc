"""Make synthetic defects from photos of good parts."""

from typing import TYPE_CHECKING

from .plumbing.errors import DefectsmithError
from .plumbing.lazy import lazy_attributes

if TYPE_CHECKING:
    from .curation.browsing import browse
    from .curation.pruning import prune
    from .dataset.exports import export
    from .dataset.reader import Dataset, open_dataset
    from .generation.generating import generate
    from .generation.importing import import_images
    from .generation.previewing import preview
    from .generation.starter import init
    from .recipe.loading import load_recipe
    from .recipe.schema import Recipe

__all__ = [
    "Dataset",
    "DefectsmithError",
    "Recipe",
    "browse",
    "export",
    "generate",
    "import_images",
    "init",
    "load_recipe",
    "open_dataset",
    "preview",
    "prune",
]

__getattr__ = lazy_attributes(
    __name__,
    Dataset="dataset.reader",
    Recipe="recipe.schema",
    browse="curation.browsing",
    export="dataset.exports",
    generate="generation.generating",
    import_images="generation.importing",
    init="generation.starter",
    load_recipe="recipe.loading",
    open_dataset="dataset.reader",
    preview="generation.previewing",
    prune="curation.pruning",
)
