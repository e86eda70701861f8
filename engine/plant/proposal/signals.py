"""Whether a tag reads the plant or tells it something, from its English or Chinese words."""

import re

from engine.plant.proposal.names import Name
from engine.plant.tag import Quantity, Signal

BIAS = r"\b(bias|offset)\b(?! (adj|corr))|偏置|偏移"
SET_POINT = (
    r"\b(sp|sv|set ?(point|pt|value)|stpt|setting|target|limit|predicted)\b|设定值?|给定值?|[定限]值|目标值?"
)
DEMAND = r"\b(demand|dmd|dem|command|cmd|req|request|agc)\b|指令|命令"
POSITION = r"\b(pos|posn|position|opening|open|fb|fbk|fdbk|feedback|zt)\b|反馈|开度|阀位|位置|位反"
MEAN = r"\b(avg|average|mean|median|sel|selected)\b|平?均值|平均|选择[后值]|[二三]选[一中]?|中值"
_MEASURED = r"\b(pv|act|actual|meas|measured|value|val|signal)\b|实际值?|实测值?|测量值?|信号"
# What a controller puts out is a damper's demand. Of other things, such as power, it is a reading.
_OUTPUT = r"\b(op|out|output|mv|ao)$|输出"
# What the O2 controller puts out is no probe, whatever its size.
_TRIM = r"\b(trim|correction|(controller|trim) out(put)?)$|(修正|校正|调节)(系数|器?输出|值)?$"
ANY_SIGNAL = "|".join((BIAS, SET_POINT, DEMAND, POSITION, MEAN, _MEASURED, _OUTPUT))

# The first that fits decides: a set-point's bias is a bias, and a position's demand a demand.
_SIGNALS = ((Signal.BIAS, BIAS), (Signal.SET_POINT, SET_POINT), (Signal.DEMAND, DEMAND))


def guess_signal(name: Name, quantity: Quantity) -> Signal:
    if named := next((signal for signal, pattern in _SIGNALS if name.says(pattern)), None):
        return named
    if (quantity.is_position and name.says(_OUTPUT)) or (quantity is Quantity.OXYGEN and name.says(_TRIM)):
        return Signal.DEMAND
    of_probes = quantity.is_analysed or quantity.is_position
    return Signal.MEAN if of_probes and name.says(MEAN) else Signal.READING


def without_signal(wording: str) -> str:
    return " ".join(re.sub(ANY_SIGNAL, " ", wording).split())
