# SPDX-License-Identifier: MIT
# Wayland clients that never swap through EGL.

WAYLAND_TESTS := $(BUILD)/tests/wayland
WAYLAND_TEST_CC = mkdir -p $(@D) && $(CC) $(BASE_CFLAGS) $(CFLAGS) -g -Wno-unused-parameter -o $@

$(WAYLAND_TESTS)/episodes.o: tests/wayland/episodes.c tests/wayland/episodes.h
	$(WAYLAND_TEST_CC) -fPIC -c $<

$(WAYLAND_TESTS)/widgets: tests/wayland/widgets.cpp $(WAYLAND_TESTS)/episodes.o
	$(CXX) -std=c++17 -Wall -Wextra -g -fPIC -I. $^ $(shell $(PKG_CONFIG) --cflags --libs Qt6Widgets) -o $@

$(WAYLAND_TESTS)/player: tests/wayland/player.c $(WAYLAND_TESTS)/episodes.o
	$(WAYLAND_TEST_CC) $^ -l:libgstreamer-1.0.so.0 -l:libgobject-2.0.so.0 -lpthread

$(WAYLAND_TESTS)/requests: tests/wayland/requests.c
	$(WAYLAND_TEST_CC) $< -ldl -lpthread

.PHONY: wayland-programs
wayland-programs: hook-test-programs accuracy-programs $(addprefix $(WAYLAND_TESTS)/,widgets player requests)
test-programs: wayland-programs
