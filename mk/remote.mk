# SPDX-License-Identifier: MIT
# --on HOST.

# The assembler reads it, so the compiler's list of dependencies lacks it.
$(BUILD)/obj/cli/host/remote/deploy.o $(BUILD)/san/cli/host/remote/deploy.o: cli/host/remote/board.sh

# In the tests, this PC is the board too.
test-programs: board

# Unpacked, since installing the package would start a server on port 22.
test-programs: $(BUILD)/tests/sshd/fetched
$(BUILD)/tests/sshd/fetched:
	@mkdir -p $(@D)
	if [ ! -x /usr/sbin/sshd ] && command -v apt-get >/dev/null; then \
		scripts/unpack-packages "$$(dpkg --print-architecture)" $(@D) openssh-server; fi
	@touch $@
