# SPDX-License-Identifier: MIT
# The stand-in displays, the program that plants faults, and what runs on them.

DISPLAY_BUILD := $(BUILD)/tests/display
DISPLAY_HEADERS := $(wildcard tests/display/*.h tests/display/*/*.h)
DISPLAY_CFLAGS = $(BASE_CFLAGS) $(CFLAGS) -Wno-unused-parameter -Wno-missing-field-initializers \
	-isystem $(DISPLAY_BUILD) $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm))
STANDIN_EGL := $(DISPLAY_BUILD)/libstandin-egl.so
STANDIN_EGL_LIBS := -L$(DISPLAY_BUILD) -Wl,--no-as-needed,-rpath,'$$ORIGIN' -lstandin-egl -lEGL -lGLESv2
PLANTER := $(DISPLAY_BUILD)/planter
STANDIN_COMPOSITOR := $(DISPLAY_BUILD)/compositor
QT_SCENE := $(DISPLAY_BUILD)/qt-scene

$(STANDIN_EGL): $(wildcard tests/display/standin/*.c) $(DISPLAY_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(DISPLAY_CFLAGS) -shared -fPIC $(filter %.c,$^) -ldl -lpthread -o $@

$(PLANTER): $(wildcard tests/display/planter/*.c) $(DISPLAY_HEADERS) $(STANDIN_EGL)
	$(CC) $(DISPLAY_CFLAGS) $(filter %.c,$^) $(STANDIN_EGL_LIBS) \
		-lwayland-client -lwayland-egl -lpthread -lm -o $@

STANDIN_PROTOCOLS := $(DISPLAY_BUILD)/presentation-time $(DISPLAY_BUILD)/xdg-shell
protocol_xml = $(shell $(PKG_CONFIG) --variable=pkgdatadir wayland-protocols)/stable/$(1)/$(1).xml

$(STANDIN_PROTOCOLS:=-server.h): $(DISPLAY_BUILD)/%-server.h:
	@mkdir -p $(@D)
	wayland-scanner server-header $(call protocol_xml,$*) $@

$(STANDIN_PROTOCOLS:=.c): $(DISPLAY_BUILD)/%.c:
	@mkdir -p $(@D)
	wayland-scanner private-code $(call protocol_xml,$*) $@

$(STANDIN_COMPOSITOR): $(wildcard tests/display/compositor/*.c) $(DISPLAY_HEADERS) \
		$(STANDIN_PROTOCOLS:=.c) $(STANDIN_PROTOCOLS:=-server.h)
	$(CC) $(DISPLAY_CFLAGS) $(filter %.c,$^) -lwayland-server -o $@

$(QT_SCENE): tests/display/qt-scene.cpp $(STANDIN_EGL)
	$(CXX) -std=c++17 -Wall -Wextra -fPIC $< $(STANDIN_EGL_LIBS) \
		$(shell $(PKG_CONFIG) --cflags --libs Qt6Quick) -o $@

.PHONY: demo demo-programs accuracy accuracy-busy accuracy-compare accuracy-programs freeze
demo-programs: all $(PLANTER)
accuracy-programs: demo-programs $(STANDIN_COMPOSITOR)
test-programs: accuracy-programs $(QT_SCENE)
lint-headers: $(STANDIN_PROTOCOLS:=-server.h)
LINT_CFLAGS += -isystem $(DISPLAY_BUILD)

demo: deps-demo
	@echo "Building..."
	@$(MAKE) -s $(JOBS) demo-programs
	@BUILD=$(BUILD) python3 tests/display/demo.py

# ACCURACY="--help" lists the options.
accuracy: deps-demo
	@$(MAKE) -s $(JOBS) all
	@BUILD=$(BUILD) python3 tests/display/accuracy.py $(or $(ACCURACY),--held-out)

# The GPU busy figure against the stand-in's own log, in a live run.
accuracy-busy: deps
	@$(MAKE) -s $(JOBS) accuracy-programs
	@BUILD=$(BUILD) python3 tests/galcore/busy.py

# How often compare is wrong on live runs. It takes five minutes.
accuracy-compare: deps
	@$(MAKE) -s $(JOBS) accuracy-programs
	@rm -rf $(BUILD)/compare-rates
	@BUILD=$(BUILD) python3 tests/display/compare_rates.py $(BUILD)/compare-rates

# FREEZE="SET [WORD...]" records a frozen set anew.
freeze: deps deps-freeze virtual-board
	@$(MAKE) -s $(JOBS) accuracy-programs $(QT_SCENE)
	@BUILD=$(BUILD) python3 tests/display/freeze.py $(FREEZE)
