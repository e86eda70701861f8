"""Format 2 kept an effect that was not known as one of no basis and no size."""

from engine.project.migrations.format_1 import Json

_NOT_SHOWN = "The data does not show its effect."


def separate_unknown_effects(advisor: Json) -> None:
    advice, tests = advisor.get("advice") or {}, advisor.get("tests", [])
    for holder in (advice, *(output for day in tests for output in day["findings"]["outputs"])):
        for effect in holder.get("effects", []):
            if effect["basis"] == "none":
                for key in ("basis", "per_unit", "low", "high", "moves"):
                    del effect[key]
                effect["reason"] = holder.get("withheld", {}).get(effect["tag"]["name"], _NOT_SHOWN)
            else:
                del effect["leader"]
