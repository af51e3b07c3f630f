# A round trip through a real BigQuery dataset: see docs/bigquery.md.
LIVE_SETTINGS := ECHO_LIVE_PROJECT ECHO_LIVE_DATASET GOOGLE_APPLICATION_CREDENTIALS
LIVE_UNSET = $(strip $(foreach name,$(LIVE_SETTINGS),$(if $($(name)),,$(name))))

.PHONY: test-live
test-live:
	$(if $(LIVE_UNSET),$(error make test-live loads rows into a real dataset. Set $(LIVE_UNSET)))
	@scripts/setup build
	@$(MAKE) --no-print-directory -j$$(nproc) suites ONLY=live/round_trip
	@scripts/with-postgres $(MAKE) --no-print-directory run-suite/live/round_trip

# That suite runs it against the stand-in.
$(BUILD)/tests/system/google_live: | $(BUILD)/tests/live/round_trip
