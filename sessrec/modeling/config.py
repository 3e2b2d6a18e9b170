"""Settings that several models share. Each model's own config sits beside it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from sessrec.errors import SessrecError

Recipe = Literal["fast", "paper"]
MOST_NEIGHBORS = 2000

NeighborCount = Annotated[
    int, Field(ge=0, le=MOST_NEIGHBORS, description="Neighbors per query; 0 turns them off.")
]
IndexKind = Annotated[
    Literal["train", "rolling"],
    Field(description="`rolling` also admits test sessions that ended before the query."),
]
MemorySize = Annotated[
    Annotated[int, Field(ge=1, le=10**12)] | Literal["all"],
    Field(description="How many of the latest prefixes a query sees, or `all`."),
]


class Config(BaseModel):
    """A model's settings. Each field of a subclass is one, and its docstring is its help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    PAPER: ClassVar[Mapping[str, Any]] = {}
    """Where the paper recipe's defaults differ from the fields' own."""
    SCORING: ClassVar[tuple[str, ...]] = ()
    """The settings that can be changed on a trained model."""

    recipe: Recipe = "fast"
    """`fast` is tuned for speed; `paper` follows the printed settings."""

    @classmethod
    def check_definition(cls) -> None:
        """Refuse a subclass whose settings could not be given, stored or rescored."""
        for name, field in cls.model_fields.items():
            if name == "seed" or not isinstance(field.default, bool | int | float | str | None):
                raise SessrecError(
                    f"{cls.__name__}.{name} cannot be a setting. Each needs a default that is a "
                    "number, a boolean or a text, and `seed` is taken by --seed."
                )
        if isinstance(cls.SCORING, str) or not set(cls.SCORING) <= cls.model_fields.keys():
            raise SessrecError(
                f"{cls.__name__}.SCORING is {cls.SCORING!r}. Give a tuple of its settings' names, "
                'such as ("weight",).'
            )

    @classmethod
    def recipes(cls) -> list[Recipe]:
        """Those that differ for this model."""
        return ["fast", "paper"] if cls.PAPER else ["fast"]

    @classmethod
    def create(cls, recipe: str, settings: Mapping[str, Any]) -> Self:
        """The defaults of the `recipe`, changed by the user's `settings`."""
        if "recipe" in settings:
            raise SessrecError("The recipe is not a setting. Choose it with --recipe.")
        return cls._checked({**(cls.PAPER if recipe == "paper" else {}), **settings}, recipe)

    @classmethod
    def _checked(cls, settings: Mapping[str, Any], recipe: str) -> Self:
        cls.check_names(settings)
        try:
            return cls.model_validate({**settings, "recipe": recipe})
        except ValidationError as error:
            problem = error.errors()[0]
            key = problem["loc"][0]
            reasons = [other["msg"] for other in error.errors() if other["loc"][0] == key]
            message = f"{key}={problem['input']} will not do. {'. Or: '.join(reasons)}."
            raise SessrecError(message) from None

    @classmethod
    def check_names(cls, keys: Iterable[str]) -> None:
        """Refuse any of the `keys` that is no setting."""
        for key in keys:
            if key not in cls.model_fields:
                known = ", ".join(sorted(set(cls.model_fields) - {"recipe"})) or "none"
                raise SessrecError(f"This model has no setting {key!r}. It has: {known}.")

    @property
    def neighbor_count(self) -> int:
        """How many neighbors a query gets."""
        return 0

    @property
    def rolling(self) -> bool:
        """Whether the index also admits test sessions."""
        return False

    def without_neighbors(self) -> Self:
        """These settings with all retrieval off."""
        return self

    def for_scoring(self, changes: Mapping[str, Any]) -> Self:
        """These settings, with those `changes` that a trained model allows."""
        if not changes:
            return self
        changed = self._checked({**self.model_dump(), **changes}, self.recipe)
        for key in changes:
            if key not in self.SCORING:
                raise SessrecError(
                    f"{key} is fixed by training: train a new run to change it. "
                    f"This run can change: {', '.join(self.SCORING) or 'nothing'}."
                )
        return changed


class NeighborConfig(Config):
    """The settings of a model that retrieves neighbors."""

    SCORING: ClassVar[tuple[str, ...]] = ("k", "index")

    k: NeighborCount = 100
    index: IndexKind = "train"

    @property
    def neighbor_count(self) -> int:
        return self.k

    @property
    def rolling(self) -> bool:
        return self.index == "rolling"

    def without_neighbors(self) -> Self:
        return self.model_copy(update={"k": 0})


class NeuralConfig(Config):
    """The settings of a model that learns item vectors and an encoder."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        "batch_size": 512,
        "learning_rate": 0.001,
        "weight_decay": 0.0,
        "dropout": 0.0,
        "negatives": 0,
        "cosine_scale": 0.0,
        "gate_pace": 1.0,
        "patience": 3,
    }

    dim: int = Field(100, ge=1, le=2048)
    """Size of item and session vectors."""
    epochs: int = Field(30, ge=1)
    """Most epochs before the refit; early stopping usually ends sooner."""
    patience: int = Field(2, ge=1)
    """Epochs without a gain on validation after which training stops."""
    refit: bool = True
    """Also learn from the validation sessions, once every choice is made."""
    batch_size: int = Field(1024, ge=1)
    """Examples per step. The fast recipe takes fewer on a small log."""
    learning_rate: float = Field(0.004, gt=0)
    """Adam's step size."""
    item_learning_rate: float = Field(0.8, gt=0)
    """With sampled softmax, the length of an item vector's first step."""
    gate_pace: float = Field(0.02, ge=0)
    """Factor on the learning rate of a neighbor gate, lest it shut before neighbors help."""
    decay: float = Field(1.0, gt=0, le=1)
    """Paper recipe: the factor on the learning rate after every `decay_epochs`."""
    decay_epochs: int = Field(1, ge=1)
    """Paper recipe: epochs between two decays."""
    weight_decay: float = Field(0.0, ge=0)
    """L2 penalty; with sampled softmax it leaves out the item vectors."""
    dropout: float = Field(0.15, ge=0, lt=1)
    """Dropout on the vectors of clicked items."""
    negatives: int = Field(2048, ge=0)
    """Items sampled for each step's softmax; 0 is the full softmax."""
    loss: Literal["softmax", "bpr"] = "softmax"
    """Cross-entropy, or BPR's ranking loss against one item drawn at random."""
    cosine_scale: float = Field(12.0, ge=0)
    """Scores are cosines times this; 0 keeps plain dot products."""

    @field_validator("decay")
    @classmethod
    def _only_in_paper(cls, decay: float, info: ValidationInfo) -> float:
        if decay != 1 and info.data.get("recipe") == "fast":
            raise ValueError("it needs --recipe paper, as the fast recipe has its own schedule")
        return decay

    def for_scoring(self, changes: Mapping[str, Any]) -> Self:
        changed = super().for_scoring(changes)
        if changed.neighbor_count and not self.neighbor_count:
            raise SessrecError(
                "This run was trained with k=0 and never learned to use neighbors. "
                "Train a new run with k above 0."
            )
        return changed
