"""Which end of its time a row's stamp names, and summer time."""

from dataclasses import replace

import pytest

from engine.core.errors import InputError
from engine.importing.merge import combine
from engine.importing.options import Stamps
from tests.engine.importing.exports import counts, read, rows, times, values

DAY = "2024-03-14"


@pytest.mark.parametrize(
    ("header", "cells", "at_end"),
    [
        ("Period End", [f"{DAY} 01:00", f"{DAY} 02:00"], True),
        ("Period End", ["45365.0416667", "45365.0833333"], True),
        ("EndTime", [f"{DAY} 01:00", f"{DAY} 02:00"], True),
        ("结束时间", [f"{DAY} 01:00", f"{DAY} 02:00"], True),
        ("Date,Hour Ending", [f"{DAY},1", f"{DAY},2"], True),
        ("Date,Hour", [f"{DAY},23", f"{DAY},24"], True),
        ("Year,Month,Day,Hour", ["2024,3,14,23", "2024,3,14,24"], True),
        ("Time", [f"{DAY} 23:00", f"{DAY} 24:00"], True),
        ("Time", [f"{DAY} 22:00", f"{DAY} 23:00", f"{DAY} 00:00"], True),
        ("Time", [f"{DAY} 00:00", f"{DAY} 24:00"], False),
        ("Trend time", [f"{DAY} 01:00", f"{DAY} 02:00"], False),
        ("Date,Hour", [f"{DAY},0", f"{DAY},1"], False),
        ("Start,End", [f"{DAY} 01:00,{DAY} 02:00", f"{DAY} 02:00,{DAY} 03:00"], False),
        ("End date", [DAY, "2024-03-15"], False),
    ],
)
def test_the_file_shows_which_end_is_stamped(tmp_path, header, cells, at_end):
    text = rows(*cells, header=f"{header},NOx")
    imported, other = (
        read(tmp_path, text),
        read(tmp_path, text, stamps=Stamps.START if at_end else Stamps.END),
    )
    assert (imported.dataset.stamps_at_end, other.dataset.stamps_at_end) == (at_end, not at_end)
    assert times(imported) == times(other)
    assert imported.dataset.stamps_at_end is at_end


def test_files_of_both_conventions_are_joined_by_what_their_rows_cover(tmp_path):
    ends = rows(f"{DAY} 01:00", f"{DAY} 02:00", header="Period End,NOx")
    starts = rows(f"{DAY} 00:00", f"{DAY} 01:00", header="Time,Load")
    for first, second in ((ends, starts), (starts, ends)):
        alone = read(tmp_path, first)
        for imported in (read(tmp_path, first, second), combine(alone, read(tmp_path, second))):
            assert values(imported) == {"NOx": [1, 2], "Load": [1, 2]}
            assert (times(imported), imported.dataset.stamps_at_end) == (times(alone), first is ends)


def test_what_does_not_show_its_convention_follows_the_rest(tmp_path):
    whole = rows(f"{DAY},23", f"{DAY},24", header="Date,Hour,NOx")
    part = rows("2024-03-15,1", "2024-03-15,2", header="Date,Hour,NOx")
    first = read(tmp_path, whole)
    # As a project of format 2 has it.
    old = replace(
        first, dataset=replace(first.dataset, stamps_at_end=False), options=read(tmp_path, part).options
    )
    later = read(tmp_path, part, usual_stamps=first.options.usual_stamps)
    for imported in (read(tmp_path, part, whole), combine(first, later), combine(old, later)):
        assert [time[11:13] for time in times(imported)] == ["23", "00", "01", "02"]
        assert imported.dataset.stamps_at_end


def test_stamps_are_moved_across_a_change_of_the_clock(tmp_path):
    for day, starts, ends in (("03-31", (0, 1, 3), (1, 3, 4)), ("10-27", (1, 2, 2, 3), (2, 2, 3, 4))):
        texts = (
            rows(*(f"2024-{day} 0{hour}:00" for hour in hours), header=header)
            for hours, header in ((starts, "Time,NOx"), (ends, "Period End,Load"))
        )
        imported = read(tmp_path, *texts, time_zone="Europe/Berlin")
        assert values(imported)["NOx"] == values(imported)["Load"] == list(range(1, len(starts) + 1))


def test_the_time_zone_is_checked_and_kept(tmp_path):
    first = read(tmp_path, rows(f"{DAY} 08:00"), time_zone="europe/berlin")
    whole = combine(first, read(tmp_path, rows(f"{DAY} 09:00")))
    assert whole.dataset.time_zone == whole.options.time_zone == "Europe/Berlin"
    with pytest.raises(InputError, match="not a time zone"):
        read(tmp_path, rows(f"{DAY} 08:00"), time_zone="Berlin")


def test_only_the_zone_tells_a_repeated_hour_from_a_row_that_was_written_twice(tmp_path):
    text = "Time,NOx\n" + "".join(f"2024-10-27 0{hour}:00,{hour}\n" for hour in (0, 1, 2, 2, 3))
    for zone, kept in ((None, 4), ("Asia/Shanghai", 4), ("Europe/Berlin", 5)):
        assert len(read(tmp_path, text, time_zone=zone).dataset) == kept


@pytest.mark.parametrize(
    "clock", [("01:00", "02:00", "02:00", "03:00"), ("02:00", "02:30", "02:00", "02:30")]
)
def test_an_hour_that_is_seen_to_repeat_loses_no_row_on_any_day(tmp_path, clock):
    tags = {"NOx": (1, 2, 3, 4), "Bias": (5, 6, 6, 6) if clock[0] == "01:00" else (5, 6, 5, 6)}
    lines = (
        f"{tag},2024-08-01 {time},{own[row]}\n" for tag, own in tags.items() for row, time in enumerate(clock)
    )
    imported = read(tmp_path, "Tag,Time,Value\n" + "".join(lines))
    assert values(combine(imported, imported)) == values(imported) == {t: list(v) for t, v in tags.items()}
    assert "clock_change" in counts(imported)
