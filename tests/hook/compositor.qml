// SPDX-License-Identifier: MIT
import QtQuick
import QtQuick.Window
import QtWayland.Compositor
import QtWayland.Compositor.XdgShell

WaylandCompositor {
    socketName: "wayland-test"

    WaylandOutput {
        sizeFollowsWindow: true
        window: Window {
            width: 400
            height: 400
            visible: true
            Repeater {
                model: ListModel { id: windows }
                ShellSurfaceItem { shellSurface: modelData }
            }
        }
    }

    XdgShell {
        onToplevelCreated: (toplevel, xdgSurface) => windows.append({shellSurface: xdgSurface})
    }
}
