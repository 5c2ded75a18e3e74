# SPDX-License-Identifier: MIT
# shellcheck shell=sh
record planted -- planted 490 20
QT_QPA_PLATFORM=eglfs QSG_RENDER_LOOP=threaded QML_DISABLE_DISK_CACHE=1 \
	record dashboard -- dashboard 2 /job/bin/dashboard.qml
rm cover.png settings.ini
