from dataclasses import dataclass

_ORIGINS = ("guess", "tuned", "database", "shipped", "neighbour", "forced", "fallback")  # as in tuned_origin


@dataclass(frozen=True)
class Choice:
    origin: str
    variant: str
    device: str
    reason: str  # the origin, in words
    time_us: float | None  # as measured for this problem, if it ever was
    workspace_bytes: int


def choice_of(origin: int, variant: str, device: str, reason: str, time_us: float, workspace_bytes: int) -> Choice:
    return Choice(_ORIGINS[origin], variant, device, reason, time_us or None, workspace_bytes)
