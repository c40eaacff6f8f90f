"""What a page says in words: the answer, and then how it was found. Each fact is said once."""

import math
from dataclasses import dataclass, field

from .results import Study, Summary, Unknowns
from .units import Units, with_unit
from .words import (SCALES, Row, Table, estimate_cell, estimate_table, is_heavy_tailed, limit_of,
                    limit_words, listed, located, number, percent, point_label, rounded, table_of,
                    unit_of_scale)

METHODS = {"conjugate": "The posterior is Gaussian, and was computed without sampling.",
           "laplace": "The posterior is Laplace's approximation, a Gaussian around its mode."}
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
class Finding:
    """A quantity that gets a box of its own."""

    name: str
    meaning: str
    value: str
    lines: list[str]
    chance: tuple[str, str] | None = None  # the probability, and of what


@dataclass
class Answer:
    title: str
    sentences: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    ambiguities: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)
    diagnostics: list[Table] = field(default_factory=list)


def subject_of(unknowns: Unknowns, numbers: list[str]) -> tuple[str, bool]:
    """What was inferred, and whether that is a plural."""
    kinds = [("field", "fields", unknowns.further_fields),
             ("history", "histories", unknowns.histories), ("number", "numbers", numbers)]
    parts = [f"the {unknowns.field}"] if unknowns.field else []
    parts += [f"the {one if len(names) == 1 else many} {listed(names)}"
              for one, many, names in kinds if names]
    count = bool(unknowns.field) + sum(len(names) for _, _, names in kinds)
    return "T" + (listed(parts) or "the noise")[1:], count > 1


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


def method_sentences(summary: Summary) -> list[str]:
    sentences = [method_sentence(summary)]
    if error := summary.get("error"):
        share = error["relative"]
        sentences.append(
            f"The posterior mean is {number(error['l2'])} from the truth in the L² norm"
            + ("." if share is None else f", or {number(100 * share)}% of the truth's own norm."))
    # An inferred sigma brings the misfit to 1 whatever the model is.
    if "misfit" in summary and "sigma" not in summary:
        sentences.append(f"The misfit is {number(summary['misfit'])}, where up to about 1 means "
                         "that the residuals are no larger than the noise.")
    if "residual_pattern" in summary:
        sentences.append("The residuals have a pattern that the model does not explain."
                         if summary["residual_pattern"] else "The residuals show no pattern.")
    return sentences


def chance_of(estimate: Summary, unit: str) -> tuple[str, str] | None:
    limit, chance = limit_of(estimate), estimate.get("probability")
    if limit is None or chance is None:
        return None
    event = limit_words(limit, unit)
    # Draws cannot tell how small a probability is that none of them shows.
    if "probability_mcse" in estimate and chance in (0, 1):
        return (f"Near {percent(chance)}",
                f"probability that it is {event}, as {'all' if chance else 'none'} of the "
                "posterior's draws were")
    tail = min(chance, 1 - chance)
    words = (f"{100 * chance:.{0 if tail >= 0.1 else 1}f}%" if tail >= 0.001
             else "Over 99.9%" if chance > 0.5 else "Under 0.1%")
    return words, f"probability that it is {event}"


def meaning_of(estimate: Summary, summary: Summary, unknowns: Unknowns) -> str:
    of, units = estimate.get("of"), Units.of(summary)
    if of is None:
        return ""
    subject = ("latent field" if of == "latent" else
               unknowns.field or of if of == unknowns.field_name else of)
    kind = {"max": "Highest value", "min": "Lowest value"}.get(
        estimate.get("take", ""), "Average" if estimate.get("average") else "Weighted integral")
    if of in summary.get("numbers", {}) or of in unknowns.histories and "time" in estimate:
        kind = "Value"
    is_named = subject == of and of != "state"
    when = f" at {units.moment(estimate['time'])}" if "time" in estimate else ""
    return f"{kind} of {'' if is_named else 'the '}{subject}{when}"


def finding_of(row: Row, summary: Summary, unknowns: Unknowns, size: float) -> Finding:
    name, estimate, unit = row
    units = Units.of(summary)
    value = (f"median {located(estimate, 'median')}" if is_heavy_tailed(estimate)
             else f"{located(estimate, 'mean')} ± {estimate_cell(estimate, 'sd')}")
    lines = [with_unit(f"{percent(summary['level'])} interval: {located(estimate, 'lower')} to "
                       f"{located(estimate, 'upper')}", unit)]
    if (place := estimate.get("place")) is not None:
        place = place if isinstance(place, list) else [place]
        lines.append("Most likely at " + (
            units.moment(float(f"{place[0]:.5g}")) if estimate.get("of") in unknowns.histories
            else with_unit(point_label([rounded(x, size) for x in place], size), units.length)))
    if "truth" in estimate:
        lines.append(with_unit(f"Truth: {located(estimate, 'truth')}", unit))
    return Finding(name, meaning_of(estimate, summary, unknowns), with_unit(value, unit), lines,
                   chance_of(estimate, unit))


def sampling_errors(rows: list[Row]) -> list[Table]:
    headings = {"mcse": "Monte Carlo error", "probability_mcse": "of the probability",
                "ess": "ESS", "rhat": "R-hat"}
    if any(is_heavy_tailed(estimate) for _, estimate, _ in rows):
        headings["pareto_k"] = "Pareto k"
    rows = [row for row in rows if headings.keys() & row[1].keys()]
    return [table_of(rows, headings, "quantity")] if rows else []


def problem_of(summary: Summary) -> str:
    return f"a {summary['dimension']}D {summary['model'].replace('poisson', 'Poisson')} problem"


def run_answer(summary: Summary, unknowns: Unknowns, size: float) -> Answer:
    """`size` is the body's."""
    units, numbers = Units.of(summary), summary.get("numbers", {})
    if "model" in summary:
        subject, is_plural = subject_of(unknowns, list(numbers))
        answer = Answer(f"{subject} of {problem_of(summary)}")
        answer.method.append(f"{subject} {'were' if is_plural else 'was'} inferred from "
                             f"{number(summary['observations'])} readings.")
    else:
        answer = Answer("The posterior of a user's model")
    answer.method += method_sentences(summary)
    answer.ambiguities = summary.get("ambiguities", [])
    rows: list[Row] = [(name, estimate, "") for name, estimate in numbers.items()]
    rows += [(name, estimate, units.of_functional(estimate))
             for name, estimate in summary.get("functionals", {}).items()]
    rows += [(name, summary[key], unit_of_scale(key, units))
             for key, name in SCALES.items() if key in summary]
    boxed = [row for row in rows if "take" in row[1] or limit_of(row[1])]
    answer.findings = [finding_of(row, summary, unknowns, size) for row in boxed]
    if others := [row for row in rows if row not in boxed]:
        answer.tables.append(estimate_table(others, summary["level"]))
    if heavy := [f"“{name}”" for name, estimate, _ in rows if is_heavy_tailed(estimate)]:
        answer.sentences.append(f"{'Each of ' * (len(heavy) > 1)}{listed(heavy)} has a heavy tail "
                                "and the median describes it better than the mean.")
    if weights := summary.get("mode_weights"):
        answer.sentences.append(
            f"The posterior has {len(weights)} separate modes, of weight "
            f"{', '.join(number(weight, 2) for weight in weights)}, so a mean may lie between "
            "them.")
    answer.diagnostics = sampling_errors(rows)
    return answer


def basis_answer(summary: Summary) -> Answer:
    answer = Answer(f"The prior on a {summary['dimension']}D domain", ["No data were used."])
    if values := summary.get("eigenvalues"):
        modes = sorted({*range(min(len(values), 5)), len(values) - 1})
        answer.tables.append(Table(["mode", "eigenvalue"],
                                   [[str(j + 1), number(values[j], 6)] for j in modes]))
    return answer


def study_answer(study: Study, level: float) -> Answer:
    columns, varied = study.columns, len(study.values) > 1
    sentences = [f"The inference was repeated on {number(int(columns['replicates'][0]))} fresh "
                 "sets of simulated readings"
                 + (f" for each of {len(study.values)} values of {study.key}." if varied else ".")]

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

    if study.covered:
        sentences.append(f"Coverage is the share of the {percent(level)} intervals that held the "
                         "truth, and a radius is half their width.")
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
        # A placement counts the readings that it plans.
        if value is not None and not (summary["command"] == "place" and "observations" in key):
            rows.append([label, value if isinstance(value, str) else number(value)])
    return Table(["quantity", "value"], rows)
