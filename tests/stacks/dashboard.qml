// SPDX-License-Identifier: MIT
// An animation with five faults, which take turns. Each is marked by its name.
import QtQuick
import QtQuick.Window

Window {
    id: root
    property int turn: 0
    property int rounds: Number(Qt.application.arguments[1])
    width: 96; height: 64; visible: true

    Rectangle {
        anchors.centerIn: parent
        width: 30; height: 30; color: "teal"
        RotationAnimation on rotation { from: 0; to: 360; duration: 2000; loops: Animation.Infinite }
    }

    // It takes 75 ms, whatever the CPU.
    function sum() {
        let total = 0
        for (const end = Date.now() + 75; Date.now() < end;) {
            for (let i = 0; i < 2000; i++)
                total += Math.sqrt(i)
        }
        return total
    }

    ListView {
        id: list
        width: 10; height: 10
        cacheBuffer: 0
        model: 1000
        delegate: Item {
            width: 10; height: 10
            implicitWidth: root.sum()
        }
    }

    Loader {
        id: page
        active: false
        sourceComponent: Item { implicitWidth: root.sum() }
    }

    Timer {
        id: statistics
        interval: 1
        onTriggered: root.sum()
    }

    Timer {
        interval: 400; repeat: true; running: true
        onTriggered: {
            const faults = {
                "delegate": () => list.contentY += 10,
                "loader": () => { page.active = false; page.active = true },
                "image": () => cover.load(),
                "timer": () => statistics.start(),
                "write": () => settings.save(),
            }
            const name = Object.keys(faults)[root.turn % 5]
            if (root.turn++ === 5 * root.rounds)
                return Qt.quit()
            settings.mark(name)
            faults[name]()
        }
    }
}
