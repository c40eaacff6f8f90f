"""The answer in sentences and tables, as plain text."""

import math
from dataclasses import dataclass, field

from results import Study, Summary

MOST_SENTENCES = 3
ABSENT = "–"

METHODS = {"conjugate": "The posterior is Gaussian, and was computed without sampling.",
           "laplace": "The posterior is Laplace's approximation, a Gaussian around its mode."}
DETAILS = {
    "observations": "readings used",
    "missing_observations": "rows without a reading",
    "log_evidence": "log evidence",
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
    "parameters": "parameters",
    "eigenvalue_error": "estimated relative error of the eigenvalues",
    "prediction_error": "estimated discretisation error of the readings, in σ",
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


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    if isinstance(value, int) or 10 ** digits <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def unknown_of(summary: Summary) -> str:
    names = {"heat": "initial state", "poisson": "conductivity"}
    return names.get(summary.get("model", ""), "field")


def is_heavy_tailed(estimate: Summary) -> bool:
    return not estimate.get("sd_reliable", True)


def located(estimate: Summary, key: str) -> str:
    """A mean or a limit, with enough digits to resolve the standard deviation."""
    value, sd = estimate.get(key), estimate["sd"]
    if is_heavy_tailed(estimate):
        sd = (estimate["upper"] - estimate["lower"]) / 4
    if not value or not sd:
        return number(value, 6)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(sd)) + 2
    return f"{value:#.{min(max(digits, 2), 15)}g}".rstrip(".")


def estimate_table(estimates: list[tuple[str, Summary]], level: float) -> Table:
    headings = {"mean": "mean", "sd": "sd", "lower": f"{percent(level)} from", "upper": "to",
                "truth": "truth", "mcse": "Monte Carlo error", "ess": "ESS", "rhat": "R-hat"}
    if any(is_heavy_tailed(estimate) for _, estimate in estimates):
        headings = {"median": "median", **headings, "pareto_k": "Pareto k"}
    keys = [key for key in headings if any(key in estimate for _, estimate in estimates)]

    def cell(estimate: Summary, key: str) -> str:
        mark = "" if estimate.get(f"{key}_reliable", True) else " (unreliable)"
        if key in ("median", "mean", "lower", "upper", "truth"):
            return located(estimate, key) + mark
        return number(estimate.get(key), {"rhat": 4, "ess": 3}.get(key, 2)) + mark

    return Table(["quantity", *(headings[key] for key in keys)],
                 [[name, *(cell(estimate, key) for key in keys)] for name, estimate in estimates])


def method_sentence(summary: Summary) -> str:
    if "sampler" not in summary:
        sentence = METHODS[summary["method"]]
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


def run_answer(summary: Summary) -> Answer:
    if "model" in summary:
        answer = Answer(f"The {unknown_of(summary)} of a {summary['dimension']}D "
                        f"{summary['model'].replace('poisson', 'Poisson')} problem",
                        [f"The {unknown_of(summary)} was inferred from "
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
    estimates = list(summary.get("functionals", {}).items())
    estimates += [(name, summary[key]) for key, name in
                  (("sigma", "noise σ"), ("scale", "prior scale")) if key in summary]
    for name, estimate in estimates[:MOST_SENTENCES]:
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
    sentences.append("Numbers after ± are Monte Carlo standard errors.")
    layout = [("readings", "observations", ""), ("L² error", "error_mean", "error_mcse"),
              ("relative error", "relative_error", "")]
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
