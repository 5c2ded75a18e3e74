// SPDX-License-Identifier: MIT
import QtQuick
import QtQuick.Window
import QtWayland.Compositor
import QtWayland.Compositor.XdgShell

Window {
    id: screen
    width: 400
    height: 400
    visible: true

    WaylandCompositor {
        socketName: "wayland-test"
        WaylandOutput { sizeFollowsWindow: true; window: screen }
        XdgShell { onToplevelCreated: (toplevel, xdgSurface) => item.shellSurface = xdgSurface }
    }

    ShellSurfaceItem { id: item; autoCreatePopupItems: false }
}
