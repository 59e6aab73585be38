"""Lets clausal check your adapter, and mocks an agent CLI for your own tests."""

from clausal.glue import Call, serve
from clausal.mock import StandIn, Start

__all__ = ["Call", "StandIn", "Start", "serve"]
