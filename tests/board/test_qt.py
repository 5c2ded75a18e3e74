# SPDX-License-Identifier: MIT
"""A QtWayland QML compositor on eglfs_kms."""

from desktop import DesktopChecks
from results import BoardTest


class Qt(DesktopChecks, BoardTest):
    job = "qt"
    compositor = "qml"
