"""The built-in crawler.

`harvester` starts and resumes a `run`, whose loop passes each URL from the `frontier` through `dispatch`
(politeness, robots.txt) and `fetch` to the WARC writer, and then to the `ledger`, which logs it and offers
its links to the `scope`. `state` makes all of that durable at once.
"""

from harvest_agent.builtin.harvester import BuiltinHarvester

__all__ = ["BuiltinHarvester"]
