"""The window's tabs, in the order of work. Code names a tab by its `Tab`, never by its title."""

from enum import StrEnum, auto
from typing import NamedTuple


class Tab(StrEnum):
    START = auto()
    DATA = auto()
    EMISSIONS = auto()
    SCR = auto()
    NETWORKS = auto()
    GREYBOX = auto()
    COMPARE = auto()
    ADVISOR = auto()
    TUNING = auto()
    JUDGMENTS = auto()
    INDICATORS = auto()
    SCORING = auto()


class TabEntry(NamedTuple):
    """`workspace` is a class under `gui.workspaces`, which is imported only when its tab is opened."""

    title: str
    question: str
    workspace: str
    manual_page: str


TABS = {
    Tab.START: TabEntry("Start", "Where do I begin?", "start.tab:StartTab", "nox-walkthrough"),
    Tab.DATA: TabEntry(
        "Data", "What is in my export, and which of it can be trusted?", "data.tab:DataTab", "data"
    ),
    Tab.EMISSIONS: TabEntry(
        "Emissions",
        "Did the unit keep its permit, how much did it emit, and why?",
        "emissions.tab:EmissionsTab",
        "emissions",
    ),
    Tab.SCR: TabEntry("SCR", "How are the ducts, the slip and the catalyst?", "scr.tab:ScrTab", "scr"),
    Tab.NETWORKS: TabEntry(
        "Networks", "Which network, and how small can it be?", "networks.tab:NetworksTab", "networks"
    ),
    Tab.GREYBOX: TabEntry("Grey box", "Which equation explains it?", "greybox.tab:GreyboxTab", "grey-box"),
    Tab.COMPARE: TabEntry(
        "Compare", "Which model do I trust on unseen data?", "compare.tab:CompareTab", "compare"
    ),
    Tab.ADVISOR: TabEntry(
        "Advisor", "Is something wrong, and what should I move?", "advisor.tab:AdvisorTab", "advisor"
    ),
    Tab.TUNING: TabEntry(
        "Tuning",
        "Which test settles what the history cannot, and what did it show?",
        "tuning.tab:TuningTab",
        "tuning",
    ),
    Tab.JUDGMENTS: TabEntry(
        "Judgments",
        "What do the experts' comparisons say, and are they consistent?",
        "judgments.tab:JudgmentsTab",
        "judgments",
    ),
    Tab.INDICATORS: TabEntry(
        "Indicators", "How did each plant do?", "indicators.tab:IndicatorsTab", "indicators"
    ),
    Tab.SCORING: TabEntry(
        "Scoring",
        "Who ranks where, why, and how sensitive is that to the weights?",
        "scoring.tab:ScoringTab",
        "scoring",
    ),
}

JOBS = {
    "NOx": (
        Tab.DATA,
        Tab.EMISSIONS,
        Tab.SCR,
        Tab.NETWORKS,
        Tab.GREYBOX,
        Tab.COMPARE,
        Tab.ADVISOR,
        Tab.TUNING,
    ),
    "Audit": (Tab.JUDGMENTS, Tab.INDICATORS, Tab.SCORING),
}

OF_ONE_UNIT = (Tab.START, *JOBS["NOx"])
