# Writers, two servers and every kind of fault at once. `make test` runs a short form of it.
#   make soak [SOAK_FAULTS=1000] [ECHO_TEST_SEED=1]
SOAK_FAULTS ?= 1000
SOAKS := system/soak system/soak_unreadable

.PHONY: soak
soak:
	@ECHO_SOAK_FAULTS=$(SOAK_FAULTS) CK_TIMEOUT_MULTIPLIER=$$(($(SOAK_FAULTS) / 250 + 1)) \
	    $(MAKE) --no-print-directory test ONLY="$(SOAKS)"

$(SOAKS:%=$(BUILD)/tests/%): $(BUILD)/tests/%: $(BUILD)/obj/tests/%.o \
    $(call objects,tests/soak/*.c) $(BUILD)/libtests.a $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK)
