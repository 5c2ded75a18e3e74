# SPDX-License-Identifier: MIT
# The assembler reads these, so the compiler's list of dependencies lacks them.
$(BUILD)/obj/report/host/page/assets.o $(BUILD)/san/report/host/page/assets.o: \
	$(wildcard report/host/page/web/*)

# The tests of long reports make their recordings with it.
test-programs: $(BUILD)/tests/bench/synthesize
