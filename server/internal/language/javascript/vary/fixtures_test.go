package vary_test

import (
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/examples"
)

// units is CommonJS, with a table of tests.
const units = `
-- package.json --
{"scripts": {"test": "node --test"}}
-- units.js --
'use strict'
const KILO = 1000

exports.parse = function (text) {
  if (text === '') throw new Error('nothing to parse')
  const scale = text.endsWith('k') ? KILO : 1
  return parseInt(text, 10) * scale
}

exports.initial = (name) => name.split(' ')[1].slice(0, 1)

exports.length = (list) => list.length
-- test/units.test.js --
const assert = require('node:assert')
const { describe, it } = require('node:test')
const units = require('../units')

describe('units', () => {
  for (const [text, want] of [['12', 12], ['7k', 7000]]) {
    it(text, () => assert.equal(units.parse(text), want))
  }
  it('reads fractions', () => {
    assert.equal(units.parse('1.5k'), 1500)
  })
  it('has no initial for one name', () => {
    assert.equal(units.initial('Ada'), '')
  })
  it('refuses no list', () => {
    assert.throws(units.length.bind(units, null), /no list/)
  })
})
`

// shop is ES modules, with an asynchronous cart that a hook makes, and a server.
const shop = `
-- package.json --
{"type": "module", "scripts": {"test": "node --test"}}
-- cart.js --
export class Cart {
  #items = new Map();
  constructor({ limit }) { this.limit = limit; }
  async add(item, count) {
    await null;
    this.#items.set(item, count);
  }
  count(item) { return this.#items.get(item) ?? 0; }
}
-- web.js --
import { createServer } from 'node:http';

const owners = { 1: 'ann', 2: 'bob' };

export const serve = () => createServer((request, response) => {
  const id = request.url.split('/').at(-1);
  response.end('order ' + id);
});
-- test/cart.test.js --
import assert from 'node:assert/strict';
import test, { beforeEach } from 'node:test';
import { Cart } from '../cart.js';

let cart;
beforeEach(() => {
  cart = new Cart({ limit: 9 });
});

test('adding twice', async () => {
  await cart.add('tea', 2);
  await cart.add('tea', 3);
  assert.equal(cart.count('tea'), 5);
});
-- test/web.test.js --
import assert from 'node:assert';
import { once } from 'node:events';
import { test } from 'node:test';
import { serve } from '../web.js';

test('an order of another', async (t) => {
  const server = serve().listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close());
  const answer = await fetch('http://127.0.0.1:' + server.address().port + '/orders/1', { headers: { user: 'bob' } });
  assert.equal(answer.status, 403);
});
`

// patched is a request for a project, with pairs of old and new text replaced in one file.
func patched(t *testing.T, project, test, name string, edits ...string) examples.Request {
	t.Helper()
	needs.Program(t, "node")
	lab := targettest.Lab(t, project)
	file, _ := lab.Base.File(name)
	source := strings.NewReplacer(edits...).Replace(string(file.Data))
	after, err := lab.Base.With(map[string]tree.File{name: {Data: []byte(source), Mode: tree.Regular}})
	if err != nil {
		t.Fatal(err)
	}
	// The counts bound the work, however busy the machine is.
	settings := examples.Settings{Count: examples.DefaultCount, Allowance: time.Hour}
	return examples.Request{Lab: lab, Before: lab.Base, After: after, Tests: []string{test}, Settings: settings}
}

func linesOf(result *examples.Result) string {
	var lines []string
	for _, e := range result.Examples {
		lines = append(lines, wording.Example(e))
	}
	return strings.Join(append(lines, wording.ExampleSearch(result.Search)...), "\n")
}

// find wants questions of these kinds and no others.
func find(t *testing.T, request examples.Request, kinds ...string) *examples.Result {
	t.Helper()
	result := examples.Find(t.Context(), request)
	t.Log("\n" + linesOf(result))
	var got []string
	for _, asked := range result.Questions {
		got = append(got, asked.GetKind())
	}
	if strings.Join(got, " ") != strings.Join(kinds, " ") {
		t.Errorf("the questions are %q, want %q", got, kinds)
	}
	return result
}

// wantExample returns the first example whose line has all of these parts.
func wantExample(t *testing.T, result *examples.Result, parts ...string) *pb.Example {
	t.Helper()
	for _, e := range result.Examples {
		matches := true
		for _, part := range parts {
			matches = matches && strings.Contains(wording.Example(e), part)
		}
		if matches {
			return e
		}
	}
	t.Errorf("no example has %q", parts)
	return nil
}

// wantTests wants every example that does not crash written as a test that passes, and this text in one of them.
func wantTests(t *testing.T, result *examples.Result, one *pb.Example, text string) {
	t.Helper()
	for _, e := range result.Examples {
		if e.GetTestOfAfter() == nil && !strings.Contains(wording.Example(e), "crashes: ") {
			t.Errorf("%s was not written as a test that passes", e.GetCall())
		}
	}
	if got := string(one.GetTestOfAfter().GetFile().GetContent()); !strings.Contains(got, text) {
		t.Errorf("the test is\n%s", got)
	}
}
