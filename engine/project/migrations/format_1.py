"""The JSON of a project of format 1, brought up to format 2."""

import re
from itertools import product
from typing import Any

from engine.plant.proposal.names import words

Json = dict[str, Any]

_OLD_ADVICE = "This rests on an earlier method that could mistake a control's effect, so work it out again."
_OLD_VERDICTS = {
    "Starting size": "start",
    "Accepted: no worse": "no-worse",
    "Accepted: L is within the limit": "passed",
    "Accepted: validates as well": "validates",
    "Accepted: the larger one has more weights than rows": "too-large",
    "Rejected: L is over the limit": "failed",
    "Rejected: L is over the limit, validates worse": "failed-twice",
    "Rejected: validates worse": "validates-worse",
    "Rejected: over twice the squared training error": "fits-worse",
}
_OLD_TAG_GENES = {
    "{} above a threshold": "above",
    "{} below a threshold": "below",
    "power law in {} from zero": "power-from-zero",
}
_OLD_GENE_OPENINGS = {
    "proportional to ": "proportional",
    "straight line in ": "line",
    "turning point in ": "parabola",
    "power law in ": "power",
    "thermal NO from ": "arrhenius",
    "half order in ": "half-order",
    "fuel NO saturating with ": "saturation",
    "excess air from ": "excess-air",
    "burner-zone air from ": "stoichiometry",
    "ratio of ": "ratio",
    "share of the firing on ": "mill-share",
    "height of the fire": "firing-height",
    "intake air temperature ": "air-temperature",
    "intake air pressure ": "air-pressure",
    "flame cooled by moisture from ": "humidity",
    "own term ": "own",
}


def to_format_2(project: Json) -> None:
    """Verdicts and genes get codes in the place of sentences, and the advisor's state is brought along."""
    for model in project["study"]["models"]:
        if "front" in model["fit"]:
            _greybox_from_format_1(model)
        else:
            for step in model["fit"]["trace"]["pruning"]:
                step["verdict"] = _OLD_VERDICTS[step["verdict"]]
    _advisor_from_format_1(project)
    _permit_from_format_1(project)
    _audit_from_format_1(project["audit"])


def _audit_from_format_1(audit: Json) -> None:
    """An indicator from which a row was exempt may not apply, and a stored scale counts as signed off."""
    exempt = {
        key for row in audit["rows"] for key, entry in row["entries"].items() if not entry["applicable"]
    }
    for criterion in audit["index"]["criteria"]:
        for indicator in criterion["indicators"]:
            indicator["optional"] = indicator["key"] in exempt
    if audit["scale"]:
        del audit["scale"]["kept_against"]


def _greybox_from_format_1(model: Json) -> None:
    """A factor keeps its old gene as its variant, so the fingerprints of the advisor's results still hold."""
    fit, tags = model["fit"], [tag["name"] for tag in model["signals"]["input_tags"]]
    equations = [*model["delivered"]["members"], *fit["search"]["model"]["members"]]
    for equation in [*equations, *(point["equation"] for point in fit["front"])]:
        equation["transform"] = equation.pop("bend", None)
        for factor in (factor for term in equation["terms"] for factor in term["factors"]):
            factor["variant"] = factor.pop("gene")
            factor["basis"] = _basis_code(factor["variant"][0], tags)
    for terms, _ in [*fit["checkpoint"]["population"], *(point["genome"] for point in fit["front"])]:
        for gene in (gene for term in terms for gene in term):
            gene[0] = _basis_code(gene[0], tags)


def _basis_code(sentence: str, tags: list[str]) -> str:
    """Sentences that go on after the tag's name come first, since a name may itself read like an opening."""
    for (template, form), tag in product(_OLD_TAG_GENES.items(), tags):
        if sentence == template.format(tag):
            return f"{form}:{tag}"
    for opening, form in _OLD_GENE_OPENINGS.items():
        if sentence.startswith(opening):
            return f"{form}:{sentence.removeprefix(opening)}"
    raise ValueError(f"unknown gene {sentence}")


def _advisor_from_format_1(project: Json) -> None:
    """Where NOx is measured moves to the target's tag, and advice that rests on correlations says so."""
    advisor = project["advisor"]
    if advisor["proof"]:
        del advisor["proof"]["modelled"]
    if advisor["advice"]:
        advisor["advice"]["warnings"].append(_OLD_ADVICE)
    table = advisor.pop("bands")
    advisor["curves"] = table and _curves_from_bands(table)
    answer = advisor["settings"].pop("location")
    for tag in project["data"]["recipe"]["tags"] if project["data"] else ():
        if tag["role"] == "target":
            # A saved estimate of savings rests on format 1's guess, which is kept unless it cancels a permit.
            relied_on = advisor["savings"] and advisor["settings"]["permit"] is None
            tag["location"] = answer or ("before-scr" if relied_on and _was_before_scr(tag) else None)


def _permit_from_format_1(project: Json) -> None:
    """The advisor's one limit becomes the first of the plant's permit, on the tag that was watched."""
    settings, plant = project["advisor"]["settings"], project["data"]
    value, minutes = settings.pop("permit"), settings.pop("permit_minutes")
    if plant and (value, minutes) != (None, 60):
        tags = sorted(
            plant["recipe"]["tags"], key=lambda tag: (tag["role"] != "target", tag["quantity"] != "NOx")
        )
        averaging = {"interval": "minutes", "length": minutes}
        plant["permit"] = {"limits": [{"tag": tags[0]["name"], "value": value, "averaging": averaging}]}


def _curves_from_bands(table: Json) -> Json:
    """A table by load band becomes curves through the middle of each band."""
    bands = table["bands"]
    loads = [(band["low"] + band["high"]) / 2 for band in bands]
    spans = [f"{band['low']:g} to {band['high']:g}" for band in bands]
    curves = [
        {
            "tag": tag,
            "today": [band["usual"][place] for band in bands],
            "advised": [band["usual" if band["best"][place] == "NaN" else "best"][place] for band in bands],
        }
        for place, tag in enumerate(table["controls"])
    ]
    profiles = [
        {
            "tag": tag,
            "today": ["NaN" if place else band["nox_usual"] for band in bands],
            "advised": [band["outputs"][place] for band in bands],
        }
        for place, tag in enumerate(table["outputs"])
    ]
    notes = [f"{span}: {band['note']}" for span, band in zip(spans, bands, strict=True) if band["note"]]
    origin = f"These are the settings of a table by load band: {', '.join(spans)}."
    return {key: table[key] for key in ("load", "withheld", "limits", "fingerprint")} | {
        "breakpoints": loads,
        "curves": curves,
        "loads": loads,
        "profiles": profiles,
        "margins": [band["margin"] for band in bands],
        "warnings": [f"{origin} {_OLD_ADVICE}", *notes],
    }


def _was_before_scr(tag: Json) -> bool:
    text = words(f"{tag['name']} {tag['description']}")
    before = (
        r"\b(inlet|in|furnace|boiler|economi[sz]er|econ|raw|before|upstream)\b|[入进]口|炉膛|原烟气|省煤器"
    )
    return bool(re.search(before, text)) and not re.search(r"\b(stack|chimney)\b|烟囱", text)
