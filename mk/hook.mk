# SPDX-License-Identifier: MIT

# The entry points only jump, so no backtrace holds one, and there are 800.
%/capture/hook/entry-points.o: BASE_CFLAGS += \
	-fno-asynchronous-unwind-tables -fno-unwind-tables -falign-functions=4
