"""How a service logs."""

import logging
import os


def log_as(service: str) -> None:
    # Children inherit the name through the environment.
    os.environ["HARVESTRY_LOGGING_AS"] = service
    logging.basicConfig(
        level=logging.WARNING,
        format=f"%(asctime)s {service}: %(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
        force=True,
    )


def log_as_parent_does() -> None:
    """Call it first in a child process, forked or not. It needs only the environment."""
    log_as(os.environ.get("HARVESTRY_LOGGING_AS", "harvestry"))
