"""The format of `model.json`. Every field is required, and no other is allowed.

These records belong to the file, not to the code: renaming an attribute of a fit does not change them. A
change here takes a new `FORMAT_VERSION`, a step in `migrations`, and a file in `tests/saved`.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FORMAT_VERSION = 3

type Count = Annotated[int, Meta(ge=0)]
type NonNegative = Annotated[float, Meta(ge=0)]
type Texts = tuple[str, ...]
type Array = float | list[float | list[float | None] | None]
"""Up to two dimensions. Null is a place with no parameter, such as a three-option item's third distractor."""


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """An object with exactly the declared fields."""


class Item(Record, frozen=True):
    """A question. `keys` are positions in `options`, and `select_all` has options, keys and a rule."""

    name: str
    options: Annotated[Texts, Meta(min_length=2)]
    keys: Annotated[tuple[Count, ...], Meta(min_length=1)]
    block: str
    points: NonNegative
    scored: bool
    lacks: tuple[Texts, ...]
    n_options: Annotated[int, Meta(ge=2)] | None
    model: str | None
    scores: tuple[NonNegative, ...]
    status: Literal["counted", "bonus", "pretest"]
    select_all: tuple[Texts, Texts, str] | None
    options_known: bool
    has_marker: bool
    modelled_as: tuple[Count, ...]
    topic: str
    wording: str
    option_wording: tuple[tuple[str, str], ...]


class Codes(Record, frozen=True):
    """How the sheets were read.

    Each of `versions` is a version, a question, an item and its options. Each of `credited` is a name, its
    points, whether they are a bonus, and its topic.
    """

    omitted: Texts
    not_reached: Texts
    multiple: Texts
    not_administered: Texts
    blank: Literal["unanswered", "not-administered"] | None
    preset: str | None
    positions: Texts
    versions: tuple[tuple[str, str, str, Texts], ...]
    credited: tuple[tuple[str, NonNegative, bool, str], ...]
    id_column: str | None


class Axis(Record, frozen=True):
    """Equally spaced nodes."""

    low: float
    high: float
    size: Annotated[int, Meta(ge=1, le=100_000)]


class Grid(Record, frozen=True):
    """The nodes of ability and of the propensity to leave blanks."""

    theta: Axis
    xi: Axis


class ItemError(Record, frozen=True):
    """What the items' uncertainty adds to the errors of scores."""

    inflation: list[NonNegative]
    distortion: list[NonNegative]


class MarkScheme(Record, frozen=True):
    """How points are given."""

    negative_marking: int | float | str
    pass_mark: int | float | str | None
    grades: tuple[tuple[str, float | str], ...] | None
    scaled_range: str | None


class Distribution(Record, frozen=True):
    """How many of those who sat the exam had each percentage, under this negative marking."""

    negative_marking: float | str
    percents: tuple[float, ...]
    counts: tuple[Count, ...]
    least_available: NonNegative


class Cut(Record, frozen=True):
    """The pass mark, whose `grade` is null, or a grade's boundary, as points and as abilities."""

    grade: str | None
    mark: float
    theta: float
    theta_se: NonNegative
    edge: float


class ReportingScale(Record, frozen=True):
    """Abilities are shown as `origin + unit * ability`. The file's own tables are not converted."""

    origin: float
    unit: Annotated[float, Meta(gt=0)]
    sd: Annotated[float, Meta(gt=0)]


class Column(Record, frozen=True):
    """A table is a list of these."""

    name: str
    type: Literal["String", "Boolean", "Int64", "Float64"]
    values: list[str | bool | int | float | None]


class Topics(Record, frozen=True):
    """The model of the topics, and its two tables."""

    parameters: dict[str, Array]
    means: list[list[float]]
    covariance: list[list[float]]
    axis: Axis
    correlations: list[Column]
    groups: list[Column]


class Provenance(Record, frozen=True):
    """The sitting that estimated an item, its errors in the origin and the log unit, and its position."""

    sitting: str
    answers: Count
    errors: tuple[NonNegative, NonNegative]
    position: Annotated[float, Meta(ge=0, le=1)] | None
    is_position_stated: bool
    optimism: float


class Lineage(Record, frozen=True):
    """Ids of the scale and of sittings. `links` has, by sitting, the errors that each source adds."""

    scale: str
    sitting: str
    items: tuple[Provenance, ...]
    links: dict[str, dict[str, tuple[float, NonNegative]]]


class ModelFile(Record, frozen=True):
    """The whole file. Each of `sections` is a booklet, a block and the positions of its items."""

    format_version: int
    model: str
    scored_model: str | None
    missing: str
    test: Annotated[tuple[Item, ...], Meta(min_length=1)]
    codes: Codes
    parameters: dict[str, Array]
    group_names: Texts
    group_shares: list[NonNegative]
    grid: Grid
    sections: tuple[tuple[str, str, tuple[Count, ...]], ...]
    item_error: ItemError | None
    priors: bool
    loglik: Annotated[float, Meta(le=1e-6)]
    converged: bool
    n_persons: Count
    n_parameters: Count
    figures: dict[str, float | None]
    item_estimates: list[Column]
    options: list[Column]
    groups: list[Column] | None
    elements: list[Column] | None
    caveats: Texts
    se: Literal["observed", "outer-product", "sandwich", "cluster", "replicates"] | None
    replication: str | None
    after_omit: bool
    estimator: str
    scheme: MarkScheme | None
    standard: tuple[Cut, ...]
    distribution: Distribution | None
    anchors: list[Column] | None
    lineage: Lineage | None
    topics: Topics | None
    reporting_scale: ReportingScale | None
