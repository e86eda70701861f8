"""Turning an indicator's values into scaled values from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.audit.index import Indicator, Kind
from engine.core.arrays import FloatArray


@dataclass(frozen=True)
class Span:
    """The lowest and highest value of one indicator over the rows."""

    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    """The spans as they were when the audit was scored, so that later rows move nobody else's score."""

    spans: dict[str, Span] = field(default_factory=dict)
    """By indicator key."""
    kept_against: str = ""
    """The fingerprint of the rows' own spans when the auditor last chose to keep this scale."""


def is_relative(indicator: Indicator) -> bool:
    """Whether the indicator is scaled against the other rows, for want of reference values."""
    return indicator.kind is not Kind.QUALITATIVE and indicator.best is None


def spans_of(indicators: Sequence[Indicator], values: FloatArray) -> dict[str, Span]:
    """The span of each relative indicator that has a value in some row."""
    return {
        indicator.key: Span(float(np.nanmin(column)), float(np.nanmax(column)))
        for indicator, column in zip(indicators, values.T, strict=True)
        if is_relative(indicator) and not np.isnan(column).all()
    }


def scaled(indicator: Indicator, span: Span | None, values: FloatArray) -> FloatArray:
    """The scaled values s, clipped to [0, 1]. NaN stays NaN.

    With reference values, s = (x − worst) / (best − worst). Otherwise s = x / max where higher is better, and
    s = (max + min − x) / max where lower is (Ye, Sun and Huang 2019, eq. 5 and 6). A mark is its own s.
    """
    if indicator.kind is Kind.QUALITATIVE:
        raw = values
    elif indicator.worst is not None and indicator.best is not None:
        raw = (values - indicator.worst) / (indicator.best - indicator.worst)
    elif span is None:
        raw = np.full_like(values, np.nan)
    elif span.high == 0:
        raw = np.sign(values) if indicator.kind is Kind.HIGHER else 1 - np.sign(values)
    elif indicator.kind is Kind.HIGHER:
        raw = values / span.high
    else:
        raw = 1 - (values - span.low) / span.high
    return np.clip(raw, 0.0, 1.0)


def full_mark_value(indicator: Indicator, span: Span | None) -> float | None:
    """The value at which the indicator scores 1, if the scale has one."""
    if indicator.kind is Kind.QUALITATIVE:
        return 1.0
    if indicator.best is not None or span is None:
        return indicator.best
    return span.low if indicator.kind is Kind.LOWER else span.high or None
