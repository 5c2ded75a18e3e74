// SPDX-License-Identifier: MIT
// qt-scene LOG [ACTION MS]...
//
// A Qt Quick animation on the threaded render loop. Its GUI thread does each
// action in turn, some frames apart, and logs when that began and ended.
#include <QGuiApplication>
#include <QProcess>
#include <QQmlComponent>
#include <QQmlEngine>
#include <QQuickWindow>
#include <QThread>
#include <QTimer>
#include <cstdio>
#include <err.h>
#include <functional>
#include <map>
#include <memory>
#include <pthread.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

using Clock = std::chrono::steady_clock;
using Length = std::chrono::milliseconds;

namespace
{

constexpr int FRAMES_APART = 30;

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
compute(Length length)
{
	const auto end = Clock::now() + length;

	while (Clock::now() < end)
		continue;
}

void
read_socket(Length length)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		err(EXIT_FAILURE, "socket");
	if (fork() == 0) {
		std::this_thread::sleep_for(length);
		_exit(write(ends[1], "", 1) != 1);
	}
	if (recv(ends[0], &byte, 1, 0) != 1)
		err(EXIT_FAILURE, "recv");
}

void
read_beside_busy_worker(Length length)
{
	std::thread([=] {
		pthread_setname_np(pthread_self(), "bystander");
		compute(length);
	}).detach();
	read_socket(length);
}

void
run_child(Length length)
{
	QProcess::execute("sleep",
			  { QString::number(length.count() / 1000.0) });
}

void
rest(QQuickWindow *window, Length length)
{
	window->setProperty("turning", false);
	QTimer::singleShot(length, window,
			   [=] { window->setProperty("turning", true); });
}

long long
now_ns()
{
	return std::chrono::nanoseconds(Clock::now().time_since_epoch())
		.count();
}

} // namespace

int
main(int argc, char **argv)
{
	QGuiApplication application(argc, argv);
	QQmlEngine engine;
	QQmlComponent component(&engine);
	FILE *log = argc % 2 == 0 ? std::fopen(argv[1], "we") : nullptr;

	if (!log)
		errx(EXIT_FAILURE, "usage: qt-scene LOG [ACTION MS]...");
	std::fputs("start_ns,end_ns\n", log);
	component.setData(SCENE, QUrl());
	std::unique_ptr<QQuickWindow> window(
		qobject_cast<QQuickWindow *>(component.create()));
	if (!window)
		errx(EXIT_FAILURE, "%s", qPrintable(component.errorString()));

	const std::map<std::string, std::function<void(Length)>> actions = {
		{ "compute", compute },
		{ "socket", read_socket },
		{ "socket-beside-worker", read_beside_busy_worker },
		{ "child", run_child },
		{ "idle", [&](Length length) { rest(window.get(), length); } },
	};
	char **next = &argv[2];
	const auto act = [&] {
		if (!*next)
			return QGuiApplication::quit();

		const Length length(std::stoi(next[1]));
		const long long start_ns = now_ns();
		actions.at(next[0])(length);
		std::fprintf(log, "%lld,%lld\n", start_ns,
			     std::max<long long>(
				     now_ns(),
				     start_ns + std::chrono::nanoseconds(length)
							.count()));
		next += 2;
	};
	int swaps = 0;
	const auto count_swap = [&] {
		if (QThread::currentThread() == application.thread())
			errx(EXIT_FAILURE, "the render loop is not threaded");
		if (++swaps % FRAMES_APART == 0)
			QMetaObject::invokeMethod(&application, act);
	};
	QObject::connect(window.get(), &QQuickWindow::frameSwapped,
			 window.get(), count_swap, Qt::DirectConnection);

	const int status = QGuiApplication::exec();
	/* Qt's eglfs frees a block twice at times in its teardown, hooked or
	 * not. */
	if (QGuiApplication::platformName() == "eglfs") {
		std::fflush(nullptr);
		_exit(status);
	}
	window.reset();
	return status;
}
