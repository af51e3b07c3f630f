# The product on this machine, with nothing else to set up. Its state is under .local/.
.PHONY: demo run local-programs
demo run: local-programs
	@ECHO_BUILD=$(BUILD) exec scripts/$@

# A make of its own, so that it sees the libraries that setup has just installed.
local-programs:
	@scripts/setup build
	@$(MAKE) --no-print-directory -s -j$$(nproc) programs $(BUILD)/echo-stand-in
