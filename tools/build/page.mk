# Tests and linters of the viewer's page. Only these need Node.
NODE ?= node
NPM ?= npm

NODE_MODULES := tests/browser/node_modules
NODE_PACKAGES := $(NODE_MODULES)/.package-lock.json
SCRIPTS := 'tools/viewer/page/*.js' 'tests/browser/*.js'

$(NODE_PACKAGES): tests/browser/package-lock.json
	@$(NPM) ci --prefix tests/browser --ignore-scripts --no-audit --no-fund --loglevel=error

.PHONY: test-browser lint-js lint-js-types format-js
test-browser: $(TOOL) $(NODE_PACKAGES)
	@MPELOG_TOOL='$(abspath $(TOOL))' PYTHON='$(PYTHON)' $(NODE) --test-reporter=./tests/browser/tally.js \
	    $(if $(T),--test-name-pattern=$(call quoted,$(T))) tests/browser/all.js

lint-js: $(NODE_PACKAGES)
	@$(NODE_MODULES)/.bin/eslint --config tests/browser/eslint.config.js --max-warnings=0 $(SCRIPTS)
	@$(NODE_MODULES)/.bin/prettier --print-width=100 --log-level=warn --check $(SCRIPTS)

lint-js-types: $(NODE_PACKAGES)
	@$(NODE_MODULES)/.bin/tsc --allowJs --checkJs --strict --noEmit --target es2023 --module es2022 \
	    --lib es2023,dom,dom.iterable tools/viewer/page/*.js

format-js: $(NODE_PACKAGES)
	@$(NODE_MODULES)/.bin/prettier --print-width=100 --log-level=warn --write $(SCRIPTS)
