"""The command line."""

import argparse
import contextlib
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._design.columns import Table
from .._design.response import FAMILIES, Classes
from .._engines.registry import ENGINES
from .._explain.effects import SCALES
from .._fitting.spec import MISSING, NEW_LEVELS
from .._formula.formula import parse
from .._io.saved.withholding import known_of
from .._io.tables.frames import labels_of
from .._io.tables.options import Known
from .._io.tables.reader import Options, read
from .._io.tables.writer import write_csv, write_table
from .._support.errors import RVMError, RVMValueError, RVMWarning
from .._support.files import as_path, is_stream
from .._support.version import __version__
from . import doctor
from .fit import Fit, model_of
from .load import load
from .rvm import rvm

_COUNTS = ("chains", "warmup", "draws", "seed")
_OF_DATA = ("weights", "sampling_weights", "prevalence", "new_levels")
_FOR_RVM = ("prior", "kernel", "basis", "family", "engine", "noise", *_OF_DATA)


def _number_or_word(word: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(word)
    return word


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "stanrvm", description="Bayesian relevance vector machines."
    )
    parser.add_argument("--version", action="version", version=f"stanrvm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, *positional: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__[1:], help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        meanings = {
            "data": "a table: CSV, TSV, xlsx, Parquet, KEEL, ARFF, Stata, SPSS, SAS or R",
            "formula": 'as in R, such as "y ~ ."',
            "fit": "a file that `stanrvm fit --save` wrote",
        }
        for name in positional:
            is_optional = name == "data" and run is _effects
            sub.add_argument(name, nargs="?" if is_optional else None, help=meanings[name])
        if "data" in positional:
            reading = sub.add_argument_group("reading the table, where it is ambiguous")
            reading.add_argument("--sep", help="the character between cells")
            reading.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=". or ,")
            reading.add_argument("--encoding", help="such as cp1251")
            reading.add_argument("--header", type=int, help="the line of column names, from 1")
            reading.add_argument(
                "--no-header",
                action="store_const",
                const=False,
                dest="header",
                help="name them V1, V2...",
            )
            reading.add_argument(
                "--footer", type=int, help="how many rows at the end are notes"
            )
            reading.add_argument("--sheet", help="a workbook's sheet")
            reading.add_argument(
                "--missing", action="append", metavar="WORD", help="a spelling of missing"
            )
        if run in (_predict, _evaluate, _summary, _effects):
            sub.add_argument("--prob", type=float, default=0.9, help="of intervals; 0.9")
        if run in (_predict, _evaluate):
            sub.add_argument(
                "--decision",
                type=_number_or_word,
                default="most_probable",
                help="most_probable, balanced, or a threshold",
            )
        return sub

    fit = command(_fit, "data", "formula")
    fit.add_argument("--save", metavar="FILE", help="write the fit")
    fit.add_argument("--save-draws", metavar="CSV", help="write the posterior draws")
    fit.add_argument("--report", metavar="HTML", help="write a report with plots")
    fit.add_argument("--report-rows", action="store_true", help="let it show training rows")
    fit.add_argument("--prior", choices=["hierarchical", "generic"])
    fit.add_argument("--family", choices=FAMILIES)
    fit.add_argument("--engine", choices=list(ENGINES))
    fit.add_argument("--kernel", help="auto, matern, linear and so on")
    fit.add_argument("--basis", type=_number_or_word, help="auto, raw, or a number of centres")
    fit.add_argument("--event", help="the positive class")
    fit.add_argument("--weights", metavar="COLUMN", help="case weights")
    fit.add_argument("--sampling-weights", metavar="COLUMN", help="survey weights")
    fit.add_argument("--prevalence", type=float, help="the event's share of the population")
    fit.add_argument(
        "--noise",
        type=_number_or_word,
        help="'constant', a formula such as '~ x', a known sigma, or the column of each row's",
    )
    fit.add_argument(
        "--gaps", choices=MISSING, help="what to do with rows that have missing values; keep"
    )
    fit.add_argument("--new-levels", choices=NEW_LEVELS)
    for name in _COUNTS:
        fit.add_argument(f"--{name}", type=int, metavar="N")
    fit.add_argument("--no-subjects", action="store_true", help="take all rows as independent")
    fit.add_argument("--sparsify", action="store_true", help="keep few relevance vectors")
    fit.add_argument("--timeout", type=float, metavar="SECONDS")
    fit.add_argument("--quiet", action="store_true", help="show no progress")
    predict = command(_predict, "fit", "data")
    predict.add_argument(
        "--times",
        type=float,
        nargs="+",
        help="for lifetimes: add the probability of surviving to each",
    )
    command(_evaluate, "fit", "data")
    command(_summary, "fit").add_argument("--format", choices=["text", "markdown", "latex"])
    effects = command(_effects, "fit", "data")
    effects.add_argument("--term", action="append", metavar="COLUMN", help="by default all")
    effects.add_argument("--by", action="append", metavar="COLUMN", help="within its subgroups")
    effects.add_argument("--scale", choices=SCALES, default=SCALES[0])
    explain = command(_explain, "fit", "data")
    explain.add_argument("--by", choices=["column", "vector"], default="column")
    for sub in (predict, effects, explain):
        sub.add_argument("-o", "--output", metavar="CSV")
    for sub in (predict, explain):
        sub.add_argument("--new-levels", choices=NEW_LEVELS, help="by default as in the fit")
        sub.add_argument(
            "--keep", action="extend", nargs="+", metavar="COLUMN", help="copy it to the output"
        )
    export = command(_export, "fit")
    export.add_argument("--onnx", metavar="FILE", help="an ONNX model")
    export.add_argument(
        "--without-rows", metavar="FILE", help="the fit, less its training rows"
    )
    command(_doctor).add_argument("--check", action="store_true", help="change nothing")
    return parser


def _table(given: argparse.Namespace, fit: Fit | None = None) -> pd.DataFrame:
    known = known_of(model_of(fit)) if fit else Known()
    if mistaken := [word for word in given.missing or () if word in MISSING]:
        raise RVMValueError(
            f"--missing names a spelling of a missing value, such as -99. For what to do with "
            f"such rows, fit with --gaps {mistaken[0]}."
        )
    sep = "\t" if given.sep in ("\\t", "tab") else given.sep
    asked = (
        given.decimal,
        given.encoding,
        given.header,
        given.sheet,
        given.missing,
        given.footer,
    )
    return read(given.data, Options.checked(sep, *asked, known))


def _check_outputs(inputs: Sequence[str], outputs: Sequence[str | None]) -> None:
    """Check the output paths before the work, so that none is lost and no input is
    overwritten."""
    taken = [as_path(name).resolve() for name in inputs]
    for name in filter(None, outputs):
        path = as_path(name).resolve()
        if is_stream(as_path(name)):
            continue
        if path in taken:
            raise RVMValueError(f"{name} is named twice. Give each output a file of its own.")
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise RVMValueError(f"Cannot write {name}: it must be a file in a writable folder.")
        taken.append(path)


def _fit(given: argparse.Namespace) -> None:
    """Fit a model and print its summary."""
    _check_outputs([given.data], [given.save, given.save_draws, given.report])
    data = _table(given)
    options = {n: value for n in _FOR_RVM + _COUNTS if (value := getattr(given, n)) is not None}
    if given.gaps:
        options["missing"] = given.gaps
    options["control"] = {"subjects": not given.no_subjects}
    if given.timeout is not None:
        options["control"]["timeout"] = given.timeout
    progress = False if given.quiet else None
    fit = rvm(given.formula, data, event=_event(given, data), progress=progress, **options)
    fit = fit.sparsify() if given.sparsify else fit
    try:
        summary = fit.summary()  # First, so that its validation is saved too.
    finally:
        for path, write in ((given.save, fit.save), (given.save_draws, fit.to_csv)):
            if path:
                write(path)
    if given.report:
        fit.to_html(given.report, rows=given.report_rows)
    print(summary)


def _event(given: argparse.Namespace, data: pd.DataFrame) -> Any:
    """The word itself if the response has it, otherwise the number or boolean it spells."""
    if given.event is None:
        return None
    response = parse(given.formula, list(map(str, data.columns))).response
    if any(given.event in labels_of(data).get(name, ()) for name in response.columns):
        return given.event
    return {"true": True, "false": False}.get(given.event.lower(), _number_or_word(given.event))


def _predict(given: argparse.Namespace) -> None:
    """Write a CSV of predictions, a line for each row of the table."""
    _check_outputs([given.fit, given.data], [given.output])
    fit = load(given.fit)
    data = _table(given, fit).reset_index(drop=True)
    if isinstance(response := model_of(fit).design.response, Classes):
        names = response.probability_names
        result = fit.predict_proba(data, new_levels=given.new_levels).set_axis(names, axis=1)
        result.insert(
            0, "predicted", fit.predict(data, given.decision, new_levels=given.new_levels)
        )
    else:
        fit.predict(data.head(0), given.decision)  # Refuses a decision.
        result = fit.predict_interval(data, given.prob, new_levels=given.new_levels)
    if given.times:
        lasting = fit.predict_survival(data, given.times, new_levels=given.new_levels)
        result = result.join(lasting.rename(columns="survival[{:g}]".format))
    _write(_with_kept(result, data, given.keep), given.output)


def _with_kept(
    result: pd.DataFrame, data: pd.DataFrame, names: list[str] | None
) -> pd.DataFrame:
    """The named columns of the data, and then the result."""
    kept = map(Table.of(data).column, dict.fromkeys(names or ()))
    return pd.concat([*kept, result], axis=1)


def _write(table: pd.DataFrame, path: str | None) -> None:
    if path:
        write_table(table, path)
    else:
        write_csv(table, sys.stdout)


def _effects(given: argparse.Namespace) -> None:
    """Write a CSV of each column's average effect, over a table or the training rows."""
    _check_outputs([given.fit, given.data or given.fit], [given.output])
    fit = load(given.fit)
    data = _table(given, fit) if given.data else None
    asked = {"terms": given.term, "by": given.by, "scale": given.scale, "prob": given.prob}
    _write(fit.effects(data, **asked), given.output)


def _explain(given: argparse.Namespace) -> None:
    """Write a CSV that splits each row's prediction among its columns."""
    _check_outputs([given.fit, given.data], [given.output])
    fit = load(given.fit)
    data = _table(given, fit).reset_index(drop=True)
    shares = fit.explain(data, by=given.by, new_levels=given.new_levels)
    if shares.columns.nlevels > 1:
        shares = shares.set_axis([f"{key[1]}[{key[0]}]" for key in shares.columns], axis=1)
    _write(_with_kept(shares, data, given.keep), given.output)


def _export(given: argparse.Namespace) -> None:
    """Write a saved fit in a form for others to run."""
    if not (given.onnx or given.without_rows):
        raise RVMValueError("Say what to write: --onnx FILE, --without-rows FILE, or both.")
    _check_outputs([given.fit], [given.onnx, given.without_rows])
    fit = load(given.fit)
    if given.onnx:
        fit.to_onnx(given.onnx)
    if given.without_rows:
        fit.save(given.without_rows, training_rows=False)


def _evaluate(given: argparse.Namespace) -> None:
    """Print a saved fit's metrics on a table that has the response."""
    fit = load(given.fit)
    print(fit.evaluate(_table(given, fit), given.decision, prob=given.prob))


def _summary(given: argparse.Namespace) -> None:
    """Print a saved fit's summary."""
    summary = load(given.fit).summary(given.prob)
    forms = {"markdown": summary.to_markdown, "latex": summary.to_latex}
    print(forms.get(given.format, summary.__repr__)().rstrip())


def _doctor(given: argparse.Namespace) -> int:
    """Show the CmdStan set-up, after installing and compiling what it lacks."""
    if not given.check:
        doctor.prepare(_tell)
    facts = doctor.state()
    print(facts.title, *(f"{name + ':':14}{value}" for name, value in facts.items), sep="\n")
    return int(not doctor.is_ready())


def _tell(message: object, kind: str = "") -> None:
    message = str(message).replace("missing='keep'", "--gaps keep")
    message = message.replace("read_table header=False", "--no-header")
    message = re.sub(
        r"(?:read_table (?:its |one as )?)?\b(sep|decimal|encoding|header|sheet|footer)=",
        r"--\1 ",
        message,
    )
    print(f"stanrvm: {kind}{message}", file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line.

    Returns 0; 1 after an error; 130 after Ctrl-C. Wrong usage exits with 2.
    """
    given = _parser().parse_args(arguments)
    if sys.stdout is None:
        _tell("Standard output is closed.", "error: ")
        return 1
    if hasattr(sys.stdout, "reconfigure"):  # Windows would write a redirected CSV in cp1252.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", RVMWarning)
        warnings.showwarning = lambda message, *place, **more: _tell(message, "warning: ")
        try:
            code = given.run(given) or 0
            sys.stdout.flush()
            return code
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (RVMError, OSError, MemoryError) as error:
            _tell(str(error) or "Out of memory.", "error: ")
        except KeyboardInterrupt:
            _tell("Interrupted.")
            return 130
    return 1
