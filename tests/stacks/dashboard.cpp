// SPDX-License-Identifier: MIT
// dashboard ROUNDS QML
//
// The C++ side of dashboard.qml. It works in the current folder.
#include <QElapsedTimer>
#include <QGuiApplication>
#include <QImage>
#include <QQmlApplicationEngine>
#include <QQmlContext>
#include <QSaveFile>
#include <cstdio>
#include <unistd.h>

#include "include/vivscope-mark.h"

// Each fault repeats for this long, whatever the CPU and the disk.
constexpr int FAULT_MS = 75;

class Cover : public QObject
{
	Q_OBJECT
      public:
	Cover()
	{
		QImage noise(256, 256, QImage::Format_RGB32);

		for (int i = 0; i < 256 * 256; i++)
			noise.setPixel(i % 256, i / 256,
				       uint(i) * uint(i) >> 7);
		noise.save("cover.png");
	}

	Q_INVOKABLE void load();

      private:
	QImage image;
};

void
Cover::load()
{
	QElapsedTimer timer;

	for (timer.start(); timer.elapsed() < FAULT_MS;)
		image.load("cover.png"); // the image's line
}

class Settings : public QObject
{
	Q_OBJECT
      public:
	Q_INVOKABLE void save();

	Q_INVOKABLE void
	mark(const QString &text)
	{
		vivscope_mark(qPrintable(text));
	}
};

void
Settings::save()
{
	const QByteArray content(1 << 20, 'x');
	QElapsedTimer timer;

	for (timer.start(); timer.elapsed() < FAULT_MS;) {
		QSaveFile file("settings.ini");

		if (!file.open(QIODevice::WriteOnly) ||
		    file.write(content) < 0 || !file.commit())
			qFatal("cannot save");
	}
}

int
main(int argc, char **argv)
{
	QGuiApplication application(argc, argv);
	QQmlApplicationEngine engine;
	Settings settings;
	Cover cover;

	engine.rootContext()->setContextProperty("cover", &cover);
	engine.rootContext()->setContextProperty("settings", &settings);
	engine.load(argv[argc - 1]);
	if (engine.rootObjects().isEmpty())
		return EXIT_FAILURE;
	// Only the frames are under test, so Qt's teardown is left out.
	_exit(QGuiApplication::exec());
}

#include "dashboard.moc"
