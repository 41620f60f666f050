"""How long to wait before trying a URL again."""

from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.response import Response

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 120.0
MAX_RETRY_AFTER = 300.0
PASSING_STATUSES = (408, 429, 502, 503, 504)

# Rate limits are counted over longer than a connection takes to recover.
_AFTER_429 = 5


def back_off(result: Response | Failure, tries: int) -> float:
    """The host's rest before the next try. It doubles each time."""
    throttled = isinstance(result, Response) and result.status == 429 and result.retry_after <= 0
    return min(FIRST_PAUSE * (_AFTER_429 if throttled else 1) * 2.0 ** (tries - 1), LONGEST_PAUSE)


def rest_asked_for(response: Response) -> float:
    """It holds for the whole host, even if the URL has had its last try."""
    if response.status not in PASSING_STATUSES:
        return 0
    if (asked := response.retry_after) > 0:
        return min(asked, MAX_RETRY_AFTER)
    return back_off(response, 1) if response.status == 429 else 0
