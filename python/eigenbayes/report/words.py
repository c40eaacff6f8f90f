"""The answer in sentences and tables, as plain text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from .results import Study, Summary, Unknowns

MOST_SENTENCES = 3
MOST_NAMED = 6
ABSENT = "–"

METHODS = {"conjugate": "The posterior is Gaussian, and was computed without sampling.",
           "laplace": "The posterior is Laplace's approximation, a Gaussian around its mode."}
SCALES = {"sigma": "noise σ", "correlation_time": "correlation time of the noise",
          "scale": "prior scale"}
DETAILS = {
    "observations": "readings used",
    "missing_observations": "rows without a reading",
    "log_evidence": "log evidence",
    "quadrature.evaluations": "evaluations of the evidence",
    "quadrature.nodes": "nodes of the quadrature",
    "laplace.rank": "directions kept by Laplace's approximation",
    "laplace.informed_directions": "directions informed by the data",
    "laplace.log_weight_sd": "sd of the log importance weights (0 is exact)",
    "laplace.effective_fraction": "effective share of the importance draws",
    "sampler.reference": "reference Gaussian of the sampler",
    "sampler.warmup": "warm-up steps",
    "sampler.step": "step size",
    "sampler.acceptance": "acceptance rate",
    "sampler.ess_tail_min": "least tail effective sample size",
    "sampler.divergences": "divergent trajectories",
    "sampler.retunings": "times that divergences shortened the step",
    "sampler.solves": "solves",
    "sampler.failed_solves": "failed solves",
    "cells": "cells",
    "degree": "degree of the elements",
    "unknowns": "finite element unknowns",
    "modes": "modes",
    "knots": "knots of the histories",
    "parameters": "parameters",
    "eigenvalue_error": "estimated relative error of the eigenvalues",
    "prediction_error": "estimated discretisation error of the readings, in σ",
    "time_stepping_error": "estimated error of the time stepping",
    "ranks": "ranks",
    "seconds.total": "wall time (s)",
    "peak_memory_mb": "peak memory of a rank (MB)",
    "version": "version of eigenbayes",
}


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]


@dataclass
class Answer:
    title: str
    sentences: list[str]
    tables: list[Table] = field(default_factory=list)
    ambiguities: list[str] = field(default_factory=list)


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    if isinstance(value, int) or 10 ** digits <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def point_label(point: Iterable[float], length: float) -> str:
    """`length` is the scale beside which a coordinate may be rounding."""
    parts = [f"{x if abs(x) > 1e-4 * length else 0:.4g}" for x in point]
    return f"x = {parts[0]}" if len(parts) == 1 else f"({', '.join(parts)})"


def listed(words: list[str]) -> str:
    if len(words) > MOST_NAMED:
        words = [*words[:MOST_NAMED - 1], f"{len(words) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def subject_of(unknowns: Unknowns, numbers: list[str]) -> tuple[str, bool]:
    """What was inferred, and whether that is a plural."""
    kinds = [("field", "fields", unknowns.further_fields),
             ("history", "histories", unknowns.histories), ("number", "numbers", numbers)]
    parts = [f"the {unknowns.field}"] if unknowns.field else []
    parts += [f"the {one if len(names) == 1 else many} {listed(names)}"
              for one, many, names in kinds if names]
    count = bool(unknowns.field) + sum(len(names) for _, _, names in kinds)
    return "T" + (listed(parts) or "the noise")[1:], count > 1


def estimates_of(summary: Summary) -> dict[str, Summary]:
    """The unknown numbers and the inferred scales, by their names in result.h5."""
    return {**summary.get("numbers", {}), **{key: summary[key] for key in SCALES if key in summary}}


def is_heavy_tailed(estimate: Summary) -> bool:
    return not estimate.get("sd_reliable", True)


def located(estimate: Summary, key: str) -> str:
    """A mean or a limit, with enough digits to resolve the standard deviation."""
    value, sd = estimate.get(key), estimate["sd"]
    if is_heavy_tailed(estimate):
        sd = (estimate["upper"] - estimate["lower"]) / 4
    if not value or not sd or not math.isfinite(value + sd):
        return number(value, 6)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(sd)) + 2
    text = f"{value:#.{min(max(digits, 2), 15)}g}".rstrip(".")
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e6 else text


def estimate_table(estimates: list[tuple[str, Summary]], level: float,
                   subject: str = "quantity") -> Table:
    headings = {"mean": "mean", "sd": "sd", "lower": f"{percent(level)} from", "upper": "to",
                "truth": "truth", "mcse": "Monte Carlo error", "ess": "ESS", "rhat": "R-hat"}
    if any(is_heavy_tailed(estimate) for _, estimate in estimates):
        headings = {"median": "median", **headings, "pareto_k": "Pareto k"}
    keys = [key for key in headings if any(key in estimate for _, estimate in estimates)]

    def cell(estimate: Summary, key: str) -> str:
        mark = "" if estimate.get(f"{key}_reliable", True) else " (unreliable)"
        if key in ("median", "mean", "lower", "upper", "truth"):
            return located(estimate, key) + mark
        if key == "sd" and (estimate["sd"] or 0) >= 100:
            return located(estimate, key) + mark
        return number(estimate.get(key), {"rhat": 4, "ess": 3}.get(key, 2)) + mark

    return Table([subject, *(headings[key] for key in keys)],
                 [[name, *(cell(estimate, key) for key in keys)] for name, estimate in estimates])


def method_sentence(summary: Summary) -> str:
    if "sampler" not in summary:
        sentence = METHODS[summary["method"]]
        if "quadrature" in summary and summary["method"] == "conjugate":
            sentence = ("The posterior was computed without chains, by quadrature over the "
                        "numbers that enter nonlinearly.")
        if "mode_weights" in summary:
            sentence = sentence.replace("its mode", "each mode")
        converged = summary.get("laplace", {}).get("converged", True)
        return sentence if converged else f"{sentence} It did not converge."
    sampler = summary["sampler"]
    chains = "One chain" if sampler["chains"] == 1 else f"{sampler['chains']:,} chains"
    verdict = "converged" if sampler["converged"] else "did not converge"
    return (f"{chains} of {number(sampler['steps'])} {sampler['method']} steps {verdict}: R-hat is "
            f"at most {number(sampler['rhat_max'], 4)}, and the effective sample size at least "
            f"{number(sampler['ess_min'])}.")


def run_answer(summary: Summary, unknowns: Unknowns) -> Answer:
    numbers = summary.get("numbers", {})
    if "model" in summary:
        subject, is_plural = subject_of(unknowns, list(numbers))
        answer = Answer(f"{subject} of a {summary['dimension']}D "
                        f"{summary['model'].replace('poisson', 'Poisson')} problem",
                        [f"{subject} {'were' if is_plural else 'was'} inferred from "
                         f"{number(summary['observations'])} readings."])
    else:
        answer = Answer("The posterior of a user's model",
                        [f"The model has {number(summary['parameters'])} parameters."])
    answer.sentences.append(method_sentence(summary))
    if weights := summary.get("mode_weights"):
        answer.sentences.append(
            f"The posterior has {len(weights)} separate modes, of weight "
            f"{', '.join(number(weight, 2) for weight in weights)}, so a mean may lie between "
            "them.")
    answer.ambiguities = summary.get("ambiguities", [])
    others = list(summary.get("functionals", {}).items())
    others += [(name, summary[key]) for key, name in SCALES.items() if key in summary]
    estimates = [*numbers.items(), *others]
    for name, estimate in [*list(numbers.items())[:MOST_NAMED], *others[:MOST_SENTENCES]]:
        centre = (f"has a heavy tail and the median {located(estimate, 'median')}"
                  if is_heavy_tailed(estimate) else f"is about {located(estimate, 'mean')}")
        answer.sentences.append(
            f"“{name}” {centre}, and lies between "
            f"{located(estimate, 'lower')} and {located(estimate, 'upper')} with probability "
            f"{percent(summary['level'])}.")
    if error := summary.get("error"):
        share = error["relative"]
        answer.sentences.append(
            f"The posterior mean is {number(error['l2'])} from the truth in the L² norm"
            + ("." if share is None else f", or {number(100 * share)}% of the truth's own norm."))
    # An inferred sigma brings the misfit to 1 whatever the model is.
    if "misfit" in summary and "sigma" not in summary:
        answer.sentences.append(f"The misfit is {number(summary['misfit'])}, where up to about 1 "
                                "means that the residuals are no larger than the noise.")
    if "residual_pattern" in summary:
        answer.sentences.append(
            "The residuals have a pattern that the model does not explain."
            if summary["residual_pattern"] else "The residuals show no pattern.")
    if estimates:
        answer.tables.append(estimate_table(estimates, summary["level"]))
    return answer


def basis_answer(summary: Summary) -> Answer:
    answer = Answer(f"The prior on a {summary['dimension']}D domain", ["No data were used."])
    if values := summary.get("eigenvalues"):
        answer.sentences.append(f"The series has {len(values):,} modes, with eigenvalues from "
                                f"{number(values[0], 6)} to {number(values[-1], 6)}.")
        modes = sorted({*range(min(len(values), 5)), len(values) - 1})
        answer.tables.append(Table(["mode", "eigenvalue"],
                                   [[str(j + 1), number(values[j], 6)] for j in modes]))
    return answer


def study_answer(study: Study, level: float) -> Answer:
    columns, varied = study.columns, len(study.values) > 1
    sentences = [f"The inference was repeated on {number(int(columns['replicates'][0]))} fresh "
                 "sets of simulated readings"
                 + (f" for each of {len(study.values)} values of {study.key}." if varied else ".")]

    def course(column: str) -> str:
        first, last = (number(columns[column][k]) for k in (0, -1))
        return (f"goes from {first} at {study.values[0]} to {last} at {study.values[-1]}"
                if varied else f"is {first}")

    def cell(column: str, errors: str, row: int) -> str:
        error = columns[errors][row] if errors else math.nan
        value = columns[column][row]
        # What does not depend on the data still varies by rounding.
        return number(value) + (f" ± {error:.2g}" if error > 1e-12 * abs(value) else "")

    def table(layout: list[tuple[str, str, str]]) -> Table:
        layout = [entry for entry in layout if study.has(entry[1])]
        return Table([study.key, *(heading for heading, _, _ in layout)],
                     [[value, *(cell(column, errors, row) for _, column, errors in layout)]
                      for row, value in enumerate(study.values)])

    if study.has("error_mean"):
        sentences.append(f"The L² error of the posterior mean {course('error_mean')}.")
    for name in study.functionals[:MOST_SENTENCES]:
        sentences.append(f"The coverage of the {percent(level)} interval for “{name}” "
                         f"{course(f'{name}_coverage')}.")
    if study.covered != study.functionals:
        sentences.append(f"The pointwise coverage of the {percent(level)} band "
                         f"{course('pointwise_coverage')}.")
    sentences.append("Numbers after ± are Monte Carlo standard errors.")
    layout = [("readings", "observations", ""), ("L² error", "error_mean", "error_mcse"),
              ("relative error", "relative_error", "")]
    if study.covered != study.functionals:
        layout.append(("pointwise coverage", "pointwise_coverage", "pointwise_coverage_mcse"))
    if study.has("acceptance"):
        layout.append(("acceptance", "acceptance", "acceptance_mcse"))
    if study.has("acceptance") or (columns["converged"] < 1).any():
        layout.append(("share converged", "converged", ""))
    tables = [table(layout)]
    if study.functionals:
        tables.append(table([(f"{name} {what}", f"{name}_{what}", f"{name}_{what}_mcse")
                             for name in study.functionals for what in ("coverage", "radius")]))
    return Answer(f"A study of {study.key}" if varied else "A study of one case", sentences, tables)


def details(summary: Summary) -> Table:
    rows = []
    for path, label in DETAILS.items():
        parent, _, key = path.rpartition(".")
        value = (summary.get(parent, {}) if parent else summary).get(key)
        if value is not None:
            rows.append([label, value if isinstance(value, str) else number(value)])
    return Table(["quantity", "value"], rows)
