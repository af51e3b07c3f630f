# Times the release build; see docs/performance.md. CK_RUN_CASE=name runs one part.
BENCH_POSTGRES := -c shared_buffers=2GB -c max_wal_size=8GB

.PHONY: bench
bench:
	@scripts/setup build
	@$(MAKE) --no-print-directory -s -j$$(nproc) FLAVOR= programs build/bench
	@POSTGRES_OPTIONS='$(BENCH_POSTGRES)' ECHO_TEST_BUILD=$(abspath build) CK_TIMEOUT_MULTIPLIER=10 \
	    scripts/with-postgres build/bench

$(BUILD)/bench: LDLIBS += $(shell pkg-config --libs check)
$(BUILD)/bench: $(call objects,tests/bench/*.c) $(BUILD)/libtests.a $(LIBRARY)
	@$(LINK)
