"""What the readers share."""

from typing import Any, NamedTuple

Values = dict[str, Any]


class Claim(NamedTuple):
    """One value that another tool gives, beside ours. None stands for no value."""

    key: str
    theirs: object
    ours: object
    agrees: bool


def equal(key: str, theirs: object, values: Values) -> Claim:
    return Claim(key, theirs, values.get(key), theirs == values.get(key))


class Report:
    def __init__(self, report: Values) -> None:
        self.sources: list[Values] = [source.get("properties", {}) for source in report["sources"]]
        self.devices: list[Values] = [
            device["identity"] | device["properties"] | device["readings"] for device in report["devices"]
        ]

    def device(self, key: str, value: object) -> Values:
        """The values of the device that has this value, with the system-wide ones."""
        system = {key: value for source in self.sources for key, value in source.items()}
        return system | next((device for device in self.devices if device.get(key) == value), {})
