"""The table of tasks."""

from volcast.studies.walkforward.direction import DIRECTION
from volcast.studies.walkforward.fx import FX
from volcast.studies.walkforward.volatility import VOLATILITY

TASKS = {
    "vol": VOLATILITY,
    "direction": DIRECTION,
    "fx": FX,
}
