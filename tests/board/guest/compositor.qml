// SPDX-License-Identifier: MIT
// A compositor that shows each client's window and nothing else.
import QtQuick
import QtQuick.Window
import QtWayland.Compositor
import QtWayland.Compositor.XdgShell

Window {
    id: screen
    visible: true

    WaylandCompositor {
        socketName: "wayland-1"

        WaylandOutput {
            sizeFollowsWindow: true
            window: screen
        }

        XdgShell {
            onToplevelCreated: (toplevel, xdgSurface) => windows.append({surface: xdgSurface})
        }
    }

    Row {
        Repeater {
            model: ListModel { id: windows }
            ShellSurfaceItem { shellSurface: model.surface }
        }
    }
}
