// SPDX-License-Identifier: MIT
// widgets animate|clock LOG [ACTION MS]...
//
// A Qt Widgets window that repaints at every frame callback, or only when its
// clock ticks. The actions come some frames apart.
#include <QApplication>
#include <QLabel>
#include <QTimer>
#include <QWindow>
#include <cstring>
#include <err.h>

#include "tests/wayland/episodes.h"

namespace
{

constexpr int FRAMES_APART = 30;
constexpr int TICKS_APART = 3;
constexpr int TICK_MS = 300;

class Counter : public QLabel
{
      public:
	explicit Counter(bool animates) : animates(animates)
	{
		setFixedSize(96, 64);
		QTimer::singleShot(TICK_MS, this, &Counter::step);
	}

      protected:
	bool
	eventFilter(QObject *, QEvent *event) override
	{
		if (event->type() != QEvent::UpdateRequest)
			return false;
		step();
		return true;
	}

      private:
	void
	step()
	{
		const bool acts =
			++count % (animates ? FRAMES_APART : TICKS_APART) == 0;
		const int rest_ms = acts ? episodes_play_next() : 0;

		if (rest_ms < 0)
			return QApplication::quit();
		setNum(count);
		repaint();
		windowHandle()->installEventFilter(this);
		if (animates && rest_ms == 0)
			windowHandle()->requestUpdate();
		else
			QTimer::singleShot(rest_ms ? rest_ms : TICK_MS, this,
					   &Counter::step);
	}

	const bool animates;
	int count = 0;
};

} // namespace

int
main(int argc, char **argv)
{
	QApplication application(argc, argv);

	if (argc < 3)
		errx(EXIT_FAILURE,
		     "usage: widgets animate|clock LOG [ACTION MS]...");
	episodes_init(argc - 2, &argv[2]);

	Counter counter(std::strcmp(argv[1], "animate") == 0);
	counter.show();
	return QApplication::exec();
}
