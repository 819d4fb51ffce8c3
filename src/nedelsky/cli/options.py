"""Options that commands share. A dataclass here is a group of them, and knows the call that it feeds."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import nedelsky as nd
lazy from nedelsky.data.reading.options import ReadingOptions


class Method(StrEnum):
    EAP = "eap"
    MAP = "map"
    ML = "ml"
    WLE = "wle"


class StandardErrors(StrEnum):
    AUTO = "auto"
    OBSERVED = "observed"
    OUTER_PRODUCT = "outer-product"
    SANDWICH = "sandwich"
    CLUSTER = "cluster"
    REPLICATES = "replicates"
    NONE = "none"


ResponsesFile = Annotated[
    Path, typer.Argument(metavar="RESPONSES", help="The answer sheets: a row a person, a column an item.")
]
KeyFile = Annotated[
    str | None,
    typer.Option(
        "--key",
        metavar="KEY",
        help="A table of item,key, or a string such as BDAC. Some files hold their own.",
    ),
]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
ScoringMethod = Annotated[Method, typer.Option(help="How to estimate each person's ability.")]


def _reading(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading")


def _fitting(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Fitting")


@dataclass(frozen=True)
class Reading:
    omitted: Annotated[list[str] | None, _reading("CODE", "Marks a skipped item. May be repeated.")] = None
    not_reached: Annotated[
        list[str] | None, _reading("CODE", "Marks an item never reached. May be repeated.")
    ] = None
    multiple: Annotated[
        list[str] | None, _reading("CODE", "Marks several options chosen at once. May be repeated.")
    ] = None
    not_administered: Annotated[
        list[str] | None, _reading("CODE", "Marks an item not given. May be repeated.")
    ] = None
    codes: Annotated[str | None, _reading("SURVEY", "A survey's codes: naep, timss or pisa-2009.")] = None
    blank: Annotated[
        str | None, _reading("KIND", "What an empty cell is: unanswered or not-administered.")
    ] = None
    id: Annotated[str | None, _reading("COL", "The column of identifiers, if it is not 'id'.")] = None
    group: Annotated[str | None, _reading("COL", "The column of groups to compare.")] = None
    weight: Annotated[str | None, _reading("COL", "The column of sampling weights.")] = None
    booklet: Annotated[str | None, _reading("COL", "The column that names each person's booklet.")] = None
    design: Annotated[
        Path | None, _reading("FILE", "Each booklet's order: a table of booklet,block,position,item.")
    ] = None
    cluster: Annotated[str | None, _reading("COL", "The column of sampled clusters, such as schools.")] = None
    room: Annotated[str | None, _reading("COL", "The column of rooms, within which to look for copying.")] = (
        None
    )
    covariate: Annotated[
        list[str] | None, _reading("COL", "A column on which to regress ability. May be repeated.")
    ] = None
    missing_code: Annotated[
        list[str] | None,
        _reading(
            "COL=CODE", "A covariate's codes for a missing value: books=8/9, or age=none. May be repeated."
        ),
    ] = None
    replicates: Annotated[
        list[str] | None, _reading("PREFIX", "The replicate weights: their prefix, or each column in turn.")
    ] = None
    zone: Annotated[str | None, _reading("COL", "The column of jackknife zones, such as JKZONE.")] = None
    zone_half: Annotated[str | None, _reading("COL", "Each person's half of their zone, such as JKREP.")] = (
        None
    )
    ignore: Annotated[
        list[str] | None, _reading("COL", "Without a key, a column that is not an item. May be repeated.")
    ] = None
    elements: Annotated[
        Path | None, _reading("FILE", "What each distractor lacks: a table of item,option,element.")
    ] = None
    crossed: Annotated[
        Path | None, _reading("FILE", "The options crossed out, laid out like the responses.")
    ] = None
    version_map: Annotated[
        Path | None, _reading("FILE", "Where each version has the items: version,question,item,options.")
    ] = None
    sheet: Annotated[str | None, _reading("NAME", "The workbook's sheet, if several could be meant.")] = None
    encoding: Annotated[
        str | None, _reading("NAME", "The code page, such as cp1251, of any file that is not Unicode.")
    ] = None
    answers: Annotated[
        str | None, _reading("COL", "The column that holds all the answers as one string.")
    ] = None
    id_width: Annotated[
        int | None, _reading("N", "In answer strings, the characters before the first answer.")
    ] = None
    attempts: Annotated[str | None, _reading("WHICH", "Of a student's attempts: first, last or all.")] = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.design, self.elements, self.crossed, self.version_map) if path]

    @property
    def options(self) -> ReadingOptions:
        """As `nedelsky.read` takes them."""
        plural = {"covariate": "covariates", "missing_code": "missing_codes"}
        return cast("ReadingOptions", {plural.get(name, name): value for name, value in vars(self).items()})

    def read(self, responses: Path, key: str | nd.Fit | None) -> nd.Responses:
        return nd.read(responses, key, **self.options)


@dataclass(frozen=True)
class Fitting:
    # The names are spelt out because listing the registries would make `--help` import the numerical code.
    model: Annotated[
        str,
        _fitting(
            "NAME",
            "The item model: nedelsky, nedelsky-slope, nedelsky-full, signal, subset, decide, "
            "nominal, nested-2pl, nested-3pl, rasch, 2pl or 3pl.",
        ),
    ] = "nedelsky-full"
    scored_model: Annotated[
        str | None,
        _fitting(
            "NAME", "For items with several marks: gpcm, pcm or graded. Unless given, gpcm; pcm for rasch."
        ),
    ] = None
    missing: Annotated[
        str,
        _fitting("RULE", "How blanks count: model, longford, independent, impute, naep, wrong or ignore."),
    ] = "model"
    priors: Annotated[
        bool, typer.Option(help="Without priors, the fit is plain marginal ML.", rich_help_panel="Fitting")
    ] = True
    se: Annotated[
        StandardErrors,
        _fitting(
            "KIND",
            "The standard errors: observed, outer-product, sandwich, cluster, replicates or none. "
            "auto suits how people were sampled.",
        ),
    ] = StandardErrors.AUTO
    replication: Annotated[
        str | None,
        _fitting(
            "SCHEME",
            "How the replicate weights were made: jk1, jk2, jkn, brr or fay. clusters builds a jackknife.",
        ),
    ] = None
    after_omit: Annotated[
        bool,
        typer.Option(
            help="Let an omit change the chances of omitting and abandoning next.", rich_help_panel="Fitting"
        ),
    ] = True
    estimator: Annotated[
        str, _fitting("NAME", "direct, or the paper's own for its plain model: em or em-laplace.")
    ] = "direct"

    anchor: Annotated[
        list[Path] | None,
        _fitting("FILE", "An earlier model.json or a bank, whose scale to use. May be repeated."),
    ] = None
    anchor_item: Annotated[
        list[str] | None, _fitting("ITEM", "An item that both exams have. The default is all of one name.")
    ] = None
    fixed_items: Annotated[
        Path | None, _fitting("FILE", "A table of published item parameters, to hold and so set the scale.")
    ] = None
    scaling_constant: Annotated[
        float | None, _fitting("D", "With --fixed-items: what multiplies its slopes, 1 or 1.7.")
    ] = None
    step_sign: Annotated[
        str | None,
        _fitting("SIGN", "With --fixed-items: a threshold is the difficulty minus, or plus, a step."),
    ] = None

    scheduler: Annotated[
        str | None,
        _fitting("ADDRESS", "A Dask scheduler, whose workers read RESPONSES as partitioned Parquet."),
    ] = None

    @property
    def settings(self) -> nd.Settings:
        se = self.se is StandardErrors.AUTO or (self.se is not StandardErrors.NONE and self.se.value)
        return nd.Settings(
            model=self.model,
            missing=self.missing,
            priors=self.priors,
            se=se,
            replication=self.replication,
            after_omit=self.after_omit,
            estimator=self.estimator,
            scored_model=self.scored_model,
        )


NegativeMarking = Annotated[
    str | None,
    typer.Option(
        metavar="SHARE",
        help="The share of an item's points that a wrong answer loses, such as 0.25; or guessing.",
        rich_help_panel="Marking",
    ),
]


@dataclass(frozen=True)
class Marking:
    negative_marking: NegativeMarking = None
    pass_mark: Annotated[
        str | None,
        typer.Option(
            metavar="MARK",
            help="Points, such as 24; a share, such as 60%; or, with --anchor, equated.",
            rich_help_panel="Marking",
        ),
    ] = None
    grades: Annotated[
        str | None,
        typer.Option(
            metavar="BANDS",
            help="Where each grade begins, from the highest down, such as A=70%,B=60%,C=24,F=0.",
            rich_help_panel="Marking",
        ),
    ] = None
    scaled_range: Annotated[
        str | None,
        typer.Option(
            metavar="LOW/PASS/HIGH",
            help="The scaled scores of no points, the pass mark and full marks. The default is 100/150/200.",
            rich_help_panel="Marking",
        ),
    ] = None

    def scheme(self, saved: nd.MarkScheme | None = None) -> nd.MarkScheme | None:
        """The saved scheme, with whatever these options say instead."""
        given: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        return replace(saved or nd.MarkScheme(), **given) if given else saved
