# Writers, two servers and every kind of fault at once. `make test` runs a short form of it.
#   make soak [SOAK_FAULTS=1000] [ECHO_TEST_SEED=1]
SOAK_FAULTS ?= 1000

.PHONY: soak
soak:
	@ECHO_SOAK_FAULTS=$(SOAK_FAULTS) CK_TIMEOUT_MULTIPLIER=$$(($(SOAK_FAULTS) / 500 + 1)) \
	    $(MAKE) --no-print-directory test ONLY=system/soak

$(BUILD)/tests/system/soak: $(call objects,tests/system/soak.c tests/soak/*.c) \
    $(BUILD)/libtests.a $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK)
