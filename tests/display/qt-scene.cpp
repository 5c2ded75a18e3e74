// SPDX-License-Identifier: MIT
// qt-scene CASE
//
// A Qt Quick animation on the threaded render loop, to which one thing happens
// half way.
#include <QGuiApplication>
#include <QQmlComponent>
#include <QQmlEngine>
#include <QQuickWindow>
#include <QThread>
#include <QTimer>
#include <atomic>
#include <cstdio>
#include <err.h>
#include <functional>
#include <map>
#include <pthread.h>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace
{

constexpr int EVENT_FRAME = 60;
constexpr int LAST_FRAME = 120;
constexpr auto FREEZE = 200ms;
constexpr auto REST = 600ms;

constexpr char SCENE[] = R"(
import QtQuick
import QtQuick.Window
Window {
	property bool turning: true
	width: 96; height: 64; visible: true
	Rectangle {
		anchors.centerIn: parent
		width: 30; height: 30; color: "teal"
		RotationAnimation on rotation {
			from: 0; to: 360; duration: 2000
			loops: Animation.Infinite; running: turning
		}
	}
})";

void
spin_for(Clock::duration length)
{
	const auto end = Clock::now() + length;

	while (Clock::now() < end)
		continue;
}

void
read_slowly()
{
	int ends[2];
	char byte;

	if (pipe(ends) < 0)
		err(EXIT_FAILURE, "pipe");
	if (fork() == 0) {
		std::this_thread::sleep_for(FREEZE);
		_exit(write(ends[1], "", 1) != 1);
	}
	if (read(ends[0], &byte, 1) != 1)
		err(EXIT_FAILURE, "read");
}

void
read_beside_busy_worker()
{
	std::thread([] {
		pthread_setname_np(pthread_self(), "bystander");
		spin_for(FREEZE);
	}).detach();
	read_slowly();
}

void
rest(QQuickWindow *window)
{
	window->setProperty("turning", false);
	QTimer::singleShot(REST, window,
			   [=] { window->setProperty("turning", true); });
}

} // namespace

int
main(int argc, char **argv)
{
	QGuiApplication application(argc, argv);
	QQmlEngine engine;
	QQmlComponent component(&engine);

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: qt-scene CASE");
	component.setData(SCENE, QUrl());
	auto *window = qobject_cast<QQuickWindow *>(component.create());
	if (!window)
		errx(EXIT_FAILURE, "%s", qPrintable(component.errorString()));

	const std::map<std::string, std::function<void()>> cases = {
		{ "compute", [] { spin_for(FREEZE); } },
		{ "io", read_slowly },
		{ "idle", [=] { rest(window); } },
		{ "io-busy-worker", read_beside_busy_worker },
	};
	const auto event = cases.at(argv[1]);
	std::atomic<int> swaps = 0;

	const auto count_swap = [&] {
		if (QThread::currentThread() == application.thread())
			errx(EXIT_FAILURE, "the render loop is not threaded");
		if (++swaps == EVENT_FRAME)
			QMetaObject::invokeMethod(&application, event);
		else if (swaps == LAST_FRAME)
			QMetaObject::invokeMethod(&application, "quit");
	};
	QObject::connect(window, &QQuickWindow::frameSwapped, window,
			 count_swap, Qt::DirectConnection);

	const int status = QGuiApplication::exec();
	/* Only the frames are under test, so Qt's teardown is left out. */
	std::fflush(nullptr);
	_exit(status);
}
