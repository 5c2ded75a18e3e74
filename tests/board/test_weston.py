# SPDX-License-Identifier: MIT
"""Weston on its DRM backend."""

from desktop import DesktopChecks
from results import BoardTest


class Weston(DesktopChecks, BoardTest):
    job = "weston"
    compositor = "weston"
