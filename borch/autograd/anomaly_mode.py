"""Finding the forward op behind a failure or a NaN in backward."""

from __future__ import annotations

from borch._core import anomaly
from borch._core.errors import warn


def is_anomaly_enabled() -> bool:
    """Whether anomaly detection is on."""
    return anomaly.enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly detection, when on, treats a NaN gradient as an error."""
    return anomaly.checks_nan


class set_detect_anomaly:
    """Switch anomaly detection on or off at once. In a `with`, switch it back afterwards."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = anomaly.enabled, anomaly.checks_nan
        anomaly.configure(bool(mode), check_nan)

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        anomaly.configure(*self._before)


class detect_anomaly:
    """Inside, a failing backward step shows its forward call, and a NaN gradient is an error."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        warn(
            "Anomaly Detection has been enabled. This mode will increase the runtime and should only be enabled for debugging."
        )

    def __enter__(self) -> None:
        self._switch = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *exception: object) -> None:
        self._switch.__exit__()
