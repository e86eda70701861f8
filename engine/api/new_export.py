"""The routine for a new month: `update`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from engine.api.accounts import account_keys
from engine.api.advisor import described_events
from engine.api.contents import entry_keys
from engine.api.folder import files_of, folder_meant, followed
from engine.api.inputs import File, Opened, Source, Sources, meant, open_unit, opened
from engine.api.permit_options import Limit, PermitFile, PermitOptions, remedy, typed_limits
from engine.api.result import ProjectResult, Result, warn
from engine.api.tables import aligned
from engine.core.errors import InputError
from engine.core.fingerprint import same
from engine.core.progress import Progress, in_turn, portion, silent
from engine.core.text import quoted
from engine.emissions.account import account_of
from engine.emissions.permit_tags import nox_tags
from engine.emissions.station import shared_caps
from engine.emissions.unit_account import typed_tag
from engine.emissions.verdict import Verdict
from engine.plant.tag import Quantity
from engine.project.project import Project
from engine.study.review import Action, Review
from engine.update.actions import carried_out, pending, standing
from engine.update.all_units import StationUpdate, with_export_in_units
from engine.update.folder import FolderUpdate
from engine.update.import_list import entry_warnings
from engine.update.review import reviewed
from engine.update.scores import review_keys, scores_table


def update(
    project: Project | File,
    tables: Sources,
    *,
    apply: bool = False,
    again: bool = False,
    permit: Source | None = None,
    limits: Iterable[Limit] | str = (),
    tag: object = None,
    flow: object = None,
    load: object = None,
    oxygen: object = None,
    gas: str | None = None,
    unit: str = "",
    limit_unit: str = "",
    flow_unit: str = "",
    moisture: float | None = None,
    fuel: str | float | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Add the tables to their units, and review the models on them. With `apply`, the action is taken too.

    A table that was taken in before changes nothing, unless it is given `again`. `limits` take the place
    of the permit's own on `tag`, and are kept in the project, as `flow` is. By default that is the stack's
    NOx, or else a target that is no NOx. The table `permit` is kept too, and so are the answers on
    tags, units and the basis, which are named as in `emissions`.

    Given a folder, the project follows it, and takes its new and changed files.
    """
    project, typed = opened(project), typed_limits(limits, limit_unit)
    if project.data is None:
        raise InputError("The project holds no plant data to add to. Begin with 'fluewise fit'.")
    if not typed and (limit_unit or (tag is not None and not (unit or gas))):
        option = "--limit-unit" if limit_unit else "--tag"
        raise InputError(f"{option} is for the limits of --limit. Give a limit too, or leave it out.")
    given = PermitOptions(
        tag, typed, flow, load, oxygen, moisture=moisture, fuel=fuel, gas=gas, unit=unit, flow_unit=flow_unit
    )
    adding = portion(progress, 0.2, 0.4 if apply else 1)
    if folder := folder_meant(project, tables):
        if again:
            raise InputError("--again is for single files. Name them in place of their folder.")
        found = open_unit(project, plant_unit=plant_unit, tags=tags, every=True)
        found = PermitFile.read(permit).applied(found)
        edited = _with_limits(found, given).selecting(project.selected)
        owner = None if plant_unit is None else found.places[0]
        taken = followed(project if same(edited, project) else edited, folder, options, owner, adding)
        result = _of_folder(taken, [*found.warnings, *taken.warnings], apply, progress)
        warn(result["warnings"])
        return result
    reading = portion(progress, 0, 0.2)
    found = open_unit(
        project, tables, plant_unit=plant_unit, tags=tags, every=True, options=options, progress=reading
    )
    found = PermitFile.read(permit).applied(found)
    assert found.allocation is not None
    shown = found.places[0] if len(found.places) == 1 else project.selected
    project, allocation = _with_limits(found, given), found.allocation
    exports = {place: allocation.exports[place] for place in found.places}
    others = [project.units[place].title for place in allocation.exports if place not in exports]
    told = f"The rows of {quoted(others)} were left out. To add them, give no --plant-unit."
    left_out = [told] if others else []
    allocation = replace(allocation, exports=exports, new=allocation.new if plant_unit is None else ())
    updated = with_export_in_units(project, allocation, adding, again=again)
    hint = ["To undo the later corrections, run the command with --again."] * bool(updated.overruled)
    result = _concluded(updated, updated.taken, [*found.warnings, *left_out, *hint], shown, apply, progress)
    warn(result["warnings"])
    return result


def _of_folder(taken: FolderUpdate, warnings: list[str], apply: bool, progress: Progress) -> ProjectResult:
    """Of the units that have new rows, and those whose advised action is still to be taken."""
    project, changed, files = taken.project, taken.station.entries, files_of(taken)
    places = [n for n in range(len(project.units)) if n in changed or pending(project.selecting(n))]
    result = _concluded(taken.station, places, warnings, project.selected, apply, progress)
    lines = filter(None, [str(files), str(result)])
    return ProjectResult(result | files, lines, result.project if apply and places else project)


def _concluded(
    updated: StationUpdate,
    places: Sequence[int],
    warnings: list[str],
    shown: int,
    apply: bool,
    progress: Progress,
) -> ProjectResult:
    """What the reviews of the units at `places` say, after their actions if these are to `apply`."""
    project, results = updated.project, {}
    for place, share in in_turn(places, portion(progress, 0.4, 1)):
        project = project.selecting(place)
        project = project if _is_reviewed(project) else reviewed(project)
        project = carried_out(project, share) if apply and pending(project) else project
        results[project.unit.name] = _reviewed(project, updated)
    keys, lines = _together(results, named=len(project.units) > 1)
    warnings = list(dict.fromkeys([*updated.refusals, *warnings, *keys["warnings"]]))
    keys |= {"new_units": [project.units[place].name for place in updated.new], "warnings": warnings}
    told = {text for place in places if place in updated.entries for text in _of_new_months(updated, place)}
    lines = [*lines, *updated.added, *(each for each in warnings if not each.endswith(tuple(told)))]
    return ProjectResult(keys, lines, project.selecting(min(shown, len(project.units) - 1)))


def _of_new_months(updated: StationUpdate, place: int) -> Iterable[str]:
    """The warnings that the account's lines tell too."""
    entry = updated.entries[place]
    verdicts = tuple(each for each in entry.verdicts if not each.before)
    return entry_warnings(replace(entry, verdicts=verdicts, absent=()), updated.intakes[place].plant.recipe)


def _is_reviewed(project: Project) -> bool:
    return (review := project.study.review) is not None and tuple(standing(project)) == review.decisions


def _reviewed(project: Project, updated: StationUpdate) -> Result:
    """What became of the selected unit's part, and what its review says."""
    review, monitoring = project.study.review, project.advisor.monitoring
    review = review or Review(0, 0, "", 0, "")
    intake, entry = updated.intakes.get(project.selected), updated.entries.get(project.selected)
    warnings = [*(updated.warnings_of(project.selected) if intake else ()), *review.notes]
    account = None
    try:
        if intake:
            account = account_of(
                intake.plant, project.study, shared=shared_caps(project.units, project.period)
            )
            warnings += [*account.warnings, *(remedy(account, each) for each in account.questions)]
    except InputError as error:
        warnings.append(str(error))
    watched = monitoring if review.decisions else None
    keys = {
        **review_keys(review),
        **entry_keys(entry),
        "emissions": account and account_keys(account, project.log),
        "events": described_events(watched) if watched else [],
        "warnings": warnings,
    }
    lines = [review.reason, review.outcome]
    lines += updated.lines_of(project.selected, new_verdicts=not account) if intake else ()
    if account:
        unmet = (each.sentence for each in account.limits if each.verdict is not Verdict.MET)
        lines += [f"{account.period}: {account.verdict}", *unmet, account.mass]
    lines += [watched.sentence] if watched else []
    if review.scores[0 if project.folder else 1 :]:
        lines += aligned(scores_table(project.study, followed=bool(project.folder)))
    return Result(keys, filter(None, lines))


def _together(results: dict[str, Result], *, named: bool) -> tuple[dict[str, Any], Sequence[str]]:
    """The keys of one unit stand for all: their models, events and rows, and the most urgent action."""
    units = list(results.values())

    def told(key: str) -> list[str]:
        texts = ((name, each[key]) for name, each in results.items())
        return [
            f"{name}: {text}" if units[1:] else text
            for name, found in texts
            for text in (found if isinstance(found, list) else filter(None, [found]))
        ]

    actions = [each["action"] for each in units if each["action"]]
    keys = {
        "models": [model for each in units for model in each["models"]],
        "action": max(actions, key=list(Action).index, default=None),
        "reason": " ".join(told("reason")),
        "changed": units[0]["changed"] if len(units) == 1 else None,
        "outcome": " ".join(told("outcome")) or None,
        "rows": sum(each["rows"] for each in units),
        **{
            key: {tag: n for each in units for tag, n in each[key].items()}
            for key in ("values_filled", "values_changed")
        },
        **{
            key: [one for each in units for one in each[key]]
            for key in ("absent", "moved_tonnes", "moved_verdicts")
        },
        "emissions": units[0]["emissions"] if len(units) == 1 else None,
        "events": [event for each in units for event in each["events"]],
        "units": [{"name": name, **each} for name, each in results.items()],
        "warnings": told("warnings"),
    }
    return keys, [f"Unit '{name}'\n{each}\n" if named else str(each) for name, each in results.items()]


def _with_limits(found: Opened, given: PermitOptions) -> Project:
    if given == PermitOptions():
        return found.project
    if not found.places:
        raise InputError("These files add a new unit. Add it first, and then give its permit.")
    project, tag = found.project, given.flow if given.tag is None else given.tag
    for place in meant(project, found.places, tag, every=not given.limits and tag is None):
        project = _with_permit(project.selecting(place), given)
    return project


def _with_permit(project: Project, given: PermitOptions) -> Project:
    """NOx is limited at the stack, whichever of its readings is modelled."""
    recipe = project.plant.recipe
    if given.tag is None and recipe.target and recipe.tag(recipe.target).quantity is not Quantity.NOX:
        given = replace(given, tag=recipe.target)
    if given.tag is not None:
        given = replace(given, tag=typed_tag(project.plant, given.tag).name)
    elif given.limits and not nox_tags(recipe, project.plant.permit):
        raise InputError("No tag is known to be NOx. Name the tag of the limits with --tag.")
    return project.with_unit_at(project.selected, *given.applied([project.unit]))
