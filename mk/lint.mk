C_FILES := $(shell find lib server cli tests -name '*.[ch]' 2>/dev/null)
C_HEADERS := $(filter %.h,$(C_FILES))

.PHONY: lint lint-c format
lint: lint-c

lint-c: $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run --Werror $(C_FILES)
	scripts/check-layers

build/tidy/%.ok: %.c $(C_HEADERS) .clang-tidy
	@echo clang-tidy $<
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(PREPROCESS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format:
	@clang-format -i $(C_FILES)
