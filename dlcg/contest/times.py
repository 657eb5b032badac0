"""Moments, as people type them and as they are shown."""

import re
from datetime import UTC, datetime

EARLIEST = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def parse_time(text: str) -> datetime:
    """ISO 8601, with spaces where people put them. A date alone means the end of that day."""
    parts = re.fullmatch(
        r"(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d?:[\d:.]+))? *(Z|UTC|[-+][\d:]+)?",
        text.strip(),
        re.IGNORECASE,
    )
    if not parts:
        raise ValueError(f"`{text}` is no time. Write it as in 2027-03-01 23:59 +01:00")
    day, clock, zone = parts.groups()
    clock = re.sub(r"^(?=\d:)", "0", clock or "23:59:59")
    return datetime.fromisoformat(f"{day}T{clock}{(zone or '').upper().replace('UTC', 'Z')}")


def is_by(time: datetime | None, limit: datetime | None) -> bool:
    """Within the limit's own second counts. So does an entry from before times were kept."""
    return time is None or limit is None or time.replace(microsecond=0) <= limit


def in_words(time: datetime) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z").replace(":00 ", " ")
