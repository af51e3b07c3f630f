# Each file in tests/unit and tests/system is one Check suite and one program.
#   make test                      everything, under ASan and UBSan
#   make test ONLY=system/api      one suite; add CK_RUN_CASE=name for one test
ONLY ?= $(patsubst tests/%.c,%,$(wildcard tests/unit/*.c tests/system/*.c))
SUITES = $(ONLY:%=$(BUILD)/tests/%)
TEST_LIBRARY := $(BUILD)/libtests.a
# Most of a suite's time is spent waiting, on leases and retries.
SUITES_AT_ONCE ?= 6

.PHONY: test suites run-suites
# The builds are makes of their own, so that they see the libraries that setup has just installed.
test:
	@scripts/setup test
	@$(MAKE) --no-print-directory -j$$(nproc) FLAVOR=$(or $(FLAVOR),asan) suites
	@scripts/with-postgres scripts/with-tally \
	    $(MAKE) --no-print-directory -k -O -j$(SUITES_AT_ONCE) FLAVOR=$(or $(FLAVOR),asan) run-suites

suites: programs $(SUITES)
run-suites: $(ONLY:%=run-suite/%)
run-suite/%:
	@G_SLICE=always-malloc TSAN_OPTIONS=suppressions=tests/support/tsan.supp \
	    ECHO_TEST_BUILD=$(abspath $(BUILD)) $(BUILD)/tests/$*

$(TEST_LIBRARY): $(call objects,tests/support/*.c tests/fakes/*.c)
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%: LDLIBS += $(shell pkg-config --libs check)
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_LIBRARY) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK)

# The last release, from the repository's history. The upgrade suite lets it write a database.
RELEASE := 0c17a00
$(BUILD)/tests/system/upgrade: | $(BUILD)/echo-warehouse-0.1.0
$(BUILD)/echo-warehouse-0.1.0:
	@echo building $@
	@rm -rf $@.source && mkdir -p $@.source
	@git archive -o $@.source/tar $(RELEASE) && tar -xf $@.source/tar -C $@.source
	@$(MAKE) -s -C $@.source FLAVOR= CFLAGS=-O0 CPPFLAGS=-w build/echo-warehouse >/dev/null
	@mv $@.source/build/echo-warehouse $@ && rm -rf $@.source

.SECONDARY:
