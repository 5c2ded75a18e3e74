// SPDX-License-Identifier: MIT
import QtQuick
import QtQuick.Window

Window {
    width: 200
    height: 200
    visible: true
    property int frames: 0
    onFrameSwapped: if (++frames === 40) Qt.quit()

    Rectangle {
        anchors.centerIn: parent
        width: 100
        height: 100
        color: "teal"
        RotationAnimation on rotation { from: 0; to: 360; duration: 2000; loops: Animation.Infinite }
    }
}
