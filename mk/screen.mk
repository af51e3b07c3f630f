# The Warehouse screen's checks. Node serves only these: the screen itself has no build step.
#   make test ONLY=browser         the browser tests alone
NODE_TOOLS := node_modules/.package-lock.json
SCREEN_SOURCES := 'server/web/*.{js,css,html}' tests/browser eslint.config.js

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.PHONY: lint-screen format-screen
lint: lint-screen
lint-screen: $(NODE_TOOLS)
	node_modules/.bin/eslint server/web tests/browser
	node_modules/.bin/tsc
	@node_modules/.bin/prettier --log-level warn --check $(SCREEN_SOURCES)

format: format-screen
format-screen: $(NODE_TOOLS)
	@node_modules/.bin/prettier --log-level warn --write $(SCREEN_SOURCES)
