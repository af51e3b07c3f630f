# The server's two clients. Each is a folder of cli/, and the files beside those are shared.
PROGRAMS += $(BUILD)/echo-cli $(BUILD)/echo-mcp

$(BUILD)/echo-cli: $(call objects,cli/command/*.c cli/*.c) $(LIBRARY)
	@$(LINK)

$(BUILD)/echo-mcp: $(call objects,cli/mcp/*.c cli/*.c) $(LIBRARY)
	@$(LINK)
