package config_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

func TestClass(t *testing.T) {
	t.Parallel()
	type paths map[config.Class]string
	for name, c := range map[string]struct {
		archive string
		want    paths
	}{
		"go": {`
-- go.mod --
module m
-- pay.go --
package m
import (_ "m/latest"; _ "m/spec"; _ "m/test"; _ "m/mockup")
//go:embed templates/*
var rules = "rules.json"
-- pay_test.go --
package m
import (_ "m/internal/want"; _ "m/paytest"; _ "m/mocks"; _ "m/middleware"; _ "m/check")
var files = []string{"cases.json", "rules.json", "page.html", filepath.Join("samples", name), "README.md"}
-- support.go --
package m
import "testing"
func same(t *testing.T) {}
-- sniff.go --
package m
import "testing"
func under() bool { return testing.Testing() }
-- check/check.go --
package check
import ("testing"; _ "m/internal/deep")
func Equal(t testing.TB) {}
-- internal/deep/deep.go --
-- internal/want/want.go --
-- internal/ledger/ledger.go --
-- tests/ledger_test.go --
package tests
import _ "m/internal/ledger"
-- tests/helper.go --
-- paytest/p.go --
-- mocks/m.go --
-- mockup/m.go --
-- middleware/m.go --
-- latest/l.go --
-- spec/s.go --
-- test/command.go --
-- test/gen.go --
package main
-- cases.json --
-- rules.json --
-- samples/a.txt --
-- templates/page.html --
-- README.md --
`, paths{
			config.Source: "pay.go new/new.go sniff.go internal/ledger/ledger.go middleware/m.go mockup/m.go latest/l.go spec/s.go test/command.go rules.json templates/page.html attest.go",
			config.Test: "pay_test.go x/new_test.go support.go check/check.go check/new.go internal/deep/deep.go internal/want/want.go tests/helper.go paytest/p.go mocks/m.go " +
				"cases.json samples/a.txt x/testdata/go.mod x/testdata/a.go out.golden",
			config.Dependency: "go.mod go.sum go.work x/go.mod vendor/a/a.go",
			config.Protected:  "patchlane.yaml Makefile .github/workflows/ci.yml .gitlab-ci.yml .gitattributes Dockerfile blob.syso /etc/passwd ../a.go",
			config.Other:      "README.md CHANGELOG docs/guide.md .gitignore",
		}},
		"python": {`
-- pyproject.toml --
[tool.pytest.ini_options]
python_files = ["check_*.py", "test_*.py"]
testpaths = ["qa", "web"]
-- web/__init__.py --
from . import tests, views
-- web/views.py --
-- web/tests.py --
def test_odd(n): ...
-- web/testing.py --
import unittest
-- web/test/__init__.py --
-- web/test/client.py --
-- web/setup.py --
-- web/helpers.py --
-- app/__init__.py --
-- app/tests.py --
def test_it(): ...
-- qa/check_views.py --
import tools, plugin
from web import (
    helpers, testing,
)
-- qa/test_testing.py --
-- qa/data.py --
-- tools.py --
import pytest
`, paths{
			config.Source:     "web/views.py web/tests.py web/testing.py web/test/client.py web/setup.py web/helpers.py web/fixtures.py web/_vendor/six.py contest.py",
			config.Test:       "conftest.py web/conftest.py web/check_new.py app/tests.py qa/data.py tools.py tests/__init__.py tests/data/a.csv fixtures/a.json",
			config.Dependency: "requirements.txt dev-requirements.txt requirements/test.txt uv.lock",
			config.Protected: "pyproject.toml setup.py setup.cfg tox.ini qa/pytest.ini sitecustomize.py src/usercustomize/__init__.py a.pth pytest.py _pytest/main.py " +
				"unittest/__init__.py a.egg-info/entry_points.txt web/__pycache__/views.cpython-311.pyc",
		}},
		"node": {`
-- package.json --
{"scripts": {"test": "eslint src/*.js src/util.js && node --import ./boot.js --test 'qa/*.js'", "build": "node tools/make.js src/index.js"}}
-- boot.js --
-- verify.mjs --
import test from 'node:test'
test('it', () => {})
-- tools/make.js --
-- src/index.js --
import './ab-test.js'
-- src/ab-test.js --
-- src/util.js --
-- src/a.test.js --
import 'node:test'
import './helpers.js'
import './util.js'
-- src/helpers.js --
import assert from 'node:assert'
`, paths{
			config.Source:     "src/index.js src/ab-test.js src/util.js src/app.config.ts src/spec/parser.js vendor/x.js index.d.ts",
			config.Test:       "qa/new.js verify.mjs src/a.test.js src/b.spec.ts test.js test/util.js src/__tests__/a.js src/__mocks__/fs.js src/helpers.js a.test.js.snapshot",
			config.Dependency: "package.json package-lock.json node_modules/a/index.js",
			config.Protected:  "boot.js tools/make.js .npmrc .mocharc.yml vite.config.ts tsconfig.json",
		}},
		"custom": {`
-- patchlane.yaml --
build: gcc -o prog src/a.c
test: {command: ./check.sh golden.txt, format: tap}
-- check.sh --
-- golden.txt --
-- src/a.c --
-- Cargo.toml --
`, paths{
			config.Source:    "src/a.c src/lib.rs src/main/java/org/test/AbTest.java src/main/resources/a.properties",
			config.Test:      "golden.txt test_a.c a_test.cc tests/unity.h src/tests.rs core/src/test/java/Helper.java src/test/resources/a.xml src/integrationTest/A.kt",
			config.Protected: "check.sh package.json core/pom.xml .mvn/maven.config Cargo.toml build.rs .cargo/config.toml CMakeLists.txt tests/Makefile",
		}},
		"corrected": {`
-- patchlane.yaml --
runner: pytest
source: [src/**, lib/test, tools/test_runner.py, "*.sql"]
tests: [src/oracle.py]
protected: [src/migrations]
held_out: hidden
`, paths{
			config.Source:    "src/a.py lib/test/client.py tools/test_runner.py db/a.sql",
			config.Test:      "src/oracle.py src/tests/a.py src/test_a.py src/conftest.py lib/test/test_client.py hidden/a.py",
			config.Protected: "other.py src/migrations/1.py src/sitecustomize.py",
			config.Other:     "README.md",
		}},
	} {
		cfg, err := config.Load(treeOf(t, c.archive), nil)
		if err != nil {
			t.Fatal(err)
		}
		for want, paths := range c.want {
			for path := range strings.FieldsSeq(paths) {
				if got := cfg.Class(path); got != want {
					t.Errorf("%s: %s is %s, want %s", name, path, got, want)
				}
			}
		}
	}
}

func TestANewFixtureIsSourceOnlyIfSourceAloneNamesIt(t *testing.T) {
	t.Parallel()
	const base = "-- pyproject.toml --\n-- shop/fixtures/old.json --\n-- tests/fixtures/cart.json --\n-- tests/test_cart.py --\nopen('fixtures/cart.json')\n"
	const loads = "-- shop/rates.py --\nopen('fixtures/rates.json')\n"
	cfg, err := config.Load(treeOf(t, base), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, code string
		want       config.Class
	}{
		{"shop/fixtures/rates.json", loads, config.Source},
		{"shop/fixtures/rates.json", "-- shop/rates.py --\nglob('fixtures/*')\n", config.Source},
		{"shop/fixtures/rates.json", "", config.Test},
		{"shop/fixtures/rates.json", loads + "-- tests/test_rates.py --\nread('rates.json')\n", config.Test},
		{"shop/fixtures/rates.json", loads + "-- shop/test_all.py --\nglob('fixtures/*')\n", config.Test},
		{"shop/fixtures/old.json", loads, config.Test},
		{"shop/fixtures/expected/rates.json", loads, config.Test},
		{"tests/fixtures/rates.json", loads, config.Test},
	} {
		if got := cfg.ClassIn(treeOf(t, base+c.code+"-- "+c.name+" --\n"), c.name); got != c.want {
			t.Errorf("%s with %q is %s, want %s", c.name, c.code, got, c.want)
		}
	}
}
