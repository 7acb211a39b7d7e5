package vary_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

// underJest has a mocked module, a table, and a handler that supertest drives.
const underJest = `
-- package.json --
{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0", "supertest": "7.1.4"}}
-- owners.js --
exports.ownerOf = () => { throw new Error('no database'); };
-- web.js --
const { ownerOf } = require('./owners');

module.exports = (request, response) => {
  const id = request.url.split('/').at(-1);
  response.end('order ' + id);
};
-- web.test.js --
const request = require('supertest');
const app = require('./web');

jest.mock('./owners', () => ({ ownerOf: () => 'ann' }));

describe('orders', () => {
  test.each([['ann', 200], ['bob', 403]])('%s gets %i', async (user, status) => {
    await request(app).get('/orders/1').set('User', user).expect(status);
  });
});
`

// underVitest is TypeScript, with a helper that builds the object.
const underVitest = `
-- package.json --
{"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3.2.7"}}
-- src/queue.ts --
export class Queue<T> {
  private items: T[] = [];
  constructor(private readonly limit: number) {}

  push(...items: T[]): void {
    this.items.push(...items);
  }

  newest(): T | undefined {
    return this.items[0];
  }
}
-- src/queue.test.ts --
import { describe, expect, it } from 'vitest';
import { Queue } from './queue';

function queueOf(names: string[]): Queue<string> {
  const queue = new Queue<string>(5);
  queue.push(...names);
  return queue;
}

describe('a queue', () => {
  it('knows its newest', () => {
    const queue = queueOf(['ann', 'bob']);
    expect(queue.newest()).toBe('bob');
  });
});
`

// underMocha is ES modules, with a callback.
const underMocha = `
-- package.json --
{"type": "module", "scripts": {"test": "mocha --check-leaks"}, "devDependencies": {"mocha": "11.8.0"}}
-- half.js --
export function half(n, callback) {
  setImmediate(callback, null, n >> 1);
}
-- test/half.js --
import assert from 'node:assert';
import { half } from '../half.js';

describe('half', function () {
  this.timeout(500);
  it('keeps the fraction', (done) => {
    half(3, (error, value) => {
      assert.equal(value, 1.5);
      done(error);
    });
  });
});
`

func TestUnderJestModulesStayMockedAndSupertestIsShownByItsAnswer(t *testing.T) {
	needs.Program(t, "npm")
	request := patched(t, underJest, "web.test.js::orders > bob gets 403", "web.js", "  response.end(",
		"  if (id === '1' && request.headers.user !== ownerOf(id)) return response.writeHead(403).end('not yours');\n  response.end(")
	request.CheckTests = true
	result := find(t, request)
	first := wantExample(t, result, `changed: request(app).get("/orders/1").set("User", "bob"): 200 order 1 → 403 not yours (the reproducer)`)
	wantExample(t, result, `as before: request(app).get("/orders/2").set("User", "bob"): 200 order 2`)
	if strings.Contains(linesOf(result), "each(") {
		t.Error("the table was varied, with its expected values")
	}
	wantTests(t, result, first, "expect(got.status).toBe(403);")
}

func TestUnderVitestACrashInTypeScriptHasItsOwnLine(t *testing.T) {
	needs.Program(t, "npm")
	request := patched(t, underVitest, "src/queue.test.ts::a queue > knows its newest", "src/queue.ts", "this.items[0]", "this.items.at(-1)!.valueOf() as T")
	request.CheckTests, request.Count = true, 3
	result := find(t, request, "new-crash")
	wantExample(t, result, "crashes: ", "queueOf([])", "queue.newest(): undefined → TypeError: ")
	if len(result.Questions) > 0 && (result.Questions[0].GetPath() != "src/queue.ts" || result.Questions[0].GetLine() != 10) {
		t.Errorf("the question is %v", result.Questions[0])
	}
	wantTests(t, result, wantExample(t, result, `"ann" → "bob" (the reproducer)`), `expect(queue.newest()).toBe("bob");`)
}

func TestUnderVitestTheDeathOfAWorkerIsACrash(t *testing.T) {
	needs.Program(t, "npm")
	request := patched(t, underVitest, "src/queue.test.ts::a queue > knows its newest", "src/queue.ts", "return this.items[0]",
		"if (this.items.length === 0) process.abort(); return this.items.at(-1)")
	request.Count = 3
	wantExample(t, find(t, request, "new-crash"), "crashes: ", "queueOf([])", "fatal: aborted")
}

func TestUnderMochaACallIsShownByWhatItCallsBackWith(t *testing.T) {
	needs.Program(t, "npm")
	request := patched(t, underMocha, "test/half.js::half > keeps the fraction", "half.js", "n >> 1", "n === 3 ? 1.5 : n >> 1")
	request.CheckTests, request.Count = true, 3
	result := find(t, request)
	wantExample(t, result, "as before: half(")
	wantTests(t, result, wantExample(t, result, "changed: half(3, () => …): 1 → 1.5 (the reproducer)"), "assert.strictEqual(await promisify(half)(3), 1.5);")
}
