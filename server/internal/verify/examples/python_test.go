package examples

import (
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// pythonShop has a parser with a table of tests, and a stateful cart under pytest and under unittest.
const pythonShop = `
-- units.py --
SCALES = {"k": 1000, "m": 1000000}

def parse(text, strict=False):
    if not text:
        raise ValueError("nothing to parse")
    scale = SCALES.get(text[-1], 1)
    return int(text.rstrip("km")) * scale
-- test_units.py --
import pytest
from units import parse

@pytest.mark.parametrize("text, want", [("12", 12), ("7k", 7000), ("3m", 3000000)])
def test_units(text, want):
    assert parse(text) == want

def check(text, want):
    assert parse(text) == want

def test_fraction():
    for text, want in [("1k", 1000), ("1.5k", 1500)]:
        check(text, want)
-- cart.py --
import random

class Cart:
    def __init__(self, limit=5):
        self.limit, self.items = limit, {}

    def add(self, item, count):
        self.items[item] = count
        self.order = random.random()

    def __getitem__(self, item):
        return self.items[item]
-- test_cart.py --
import pytest, unittest
from cart import Cart

@pytest.fixture
def cart():
    return Cart(limit=9)

def test_twice(cart):
    cart.add("tea", 2)
    assert cart["tea"] == 2
    cart.add("tea", 3)
    assert cart["tea"] == 5

class Old(unittest.TestCase):
    def setUp(self):
        self.cart = Cart()

    def test_lacks(self):
        self.cart.add("jam", -1)
        self.assertEqual(self.cart["jam"], -1)
        self.assertRaises(KeyError, self.cart.__getitem__, "tea")
`

const djangoShop = `
-- requirements.txt --
Django>=4.2
-- manage.py --
import os
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line()
-- settings.py --
SECRET_KEY, ROOT_URLCONF, INSTALLED_APPS = "x", "shop.views", ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
-- shop/__init__.py --
-- shop/models.py --
from django.db import models
class Order(models.Model):
    owner = models.TextField()
-- shop/views.py --
from django.http import HttpResponse
from django.urls import path
from .models import Order
def order(request):
    found = Order.objects.get()
    return HttpResponse("the order of " + found.owner)
urlpatterns = [path("order", order)]
-- shop/tests.py --
from django.test import TestCase
from .models import Order
class Orders(TestCase):
    def test_anothers(self):
        Order.objects.create(owner="ann")
        response = self.client.get("/order", {"user": "bob"})
        self.assertEqual(response.status_code, 403)
`

func findInPython(t *testing.T, project, test, name string, edits ...string) *Result {
	t.Helper()
	needs.Program(t, "python3")
	lab := targettest.Lab(t, project)
	file, _ := lab.Base.File(name)
	after, err := lab.Base.With(map[string]tree.File{name: {Data: []byte(strings.NewReplacer(edits...).Replace(string(file.Data)))}})
	if err != nil {
		t.Fatal(err)
	}
	settings := Settings{Count: DefaultCount, Allowance: time.Hour, CheckTests: true}
	return Find(t.Context(), Request{Lab: lab, Before: lab.Base, After: after, Tests: []string{test}, Settings: settings})
}

func wantAllWritten(t *testing.T, result *Result) {
	t.Helper()
	for _, e := range result.Examples {
		if e.GetTestOfAfter() == nil {
			t.Errorf("%s was not written as a test that passes", e.GetCall())
		}
	}
}

func TestAFittedPythonPatchShowsItsNeighboursUnchanged(t *testing.T) {
	result := findInPython(t, pythonShop, "test_units.py::test_fraction", "units.py",
		"    scale =", "    if text == '1.5k':\n        return 1500\n    if len(text) == 4000:\n        return 0\n    scale =")
	wantQuestions(t, result)
	wantExample(t, result, `changed: parse('1.5k'): ValueError: `, "→ 1500 (the reproducer)")
	wantExample(t, result, "as before: ", "ValueError", `(the reproducer, with "1.5k" as `)
	if !strings.Contains(linesOf(result), "None reached units.py:9.") {
		t.Error("the line that nothing runs is not named")
	}
	wantAllWritten(t, result)
}

func TestAPythonCrashAndHangAreQuestionsAndARaiseIsNot(t *testing.T) {
	result := findInPython(t, pythonShop, "test_units.py::test_fraction", "units.py",
		"    if not text:", "    if text[0] == '-':\n        raise TypeError('negative')\n    while text == '12 ':\n        pass\n    if not text:",
		`int(text.rstrip("km")) * scale`, `int(float(text.rstrip("km")) * scale)`)
	wantQuestions(t, result, "new-crash", "new-hang")
	wantExample(t, result, `crashes: parse(''): ValueError: nothing to parse → IndexError`)
	wantExample(t, result, "changed: ", "→ TypeError: negative")
	if asked := result.Questions[0]; asked.GetPath() != "units.py" || asked.GetLine() != 4 {
		t.Errorf("the question is %v", asked)
	}
}

func TestAKeyThatWasTakenFromADictIsNoCrashAndAnotherMissingKeyIs(t *testing.T) {
	const project = `
-- price.py --
def price(order):
    return order["count"] * 2
-- test_price.py --
from price import price
def test_discount():
    assert price({"count": 3, "kind": "sale"}) == 3
`
	result := findInPython(t, project, "test_price.py::test_discount", "price.py", "* 2", `* (1 if order["kind"] == "sale" else 2)`)
	wantQuestions(t, result)
	wantExample(t, result, "changed: price({'count': 3}): 6 → KeyError: 'kind'")
	wantQuestions(t, findInPython(t, project, "test_price.py::test_discount", "price.py", "* 2", `* {"sale": 1}[order["kind"]]`), "new-crash")
}

func TestPythonSubtestsAreVariedAndTestsOutsideTheSuiteAreNot(t *testing.T) {
	const project = `
-- pytest.ini --
[pytest]
testpaths = ./tests
-- size.py --
def size(text):
    return len(text)
-- tests/test_size.py --
import unittest
from size import size

class Sizes(unittest.TestCase):
    def test_each(self):
        for text, want in [("ab", 2), (" a", 1)]:
            with self.subTest(text):
                self.assertEqual(size(text), want)
-- examples/tests/conftest.py --
import a_package_that_only_the_example_needs
-- examples/tests/test_size_example.py --
def test_example(): pass
`
	result := findInPython(t, project, "tests/test_size.py::Sizes::test_each", "size.py", "len(text)", "len(text.lstrip())")
	wantExample(t, result, "changed: size(' a'): 2 → 1")
	wantExample(t, result, "as before: size(")
}

func TestAChangedPythonConstantIsSeenThroughItsUsers(t *testing.T) {
	result := findInPython(t, pythonShop, "test_units.py::test_fraction", "units.py", `"k": 1000`, `"k": 1024`)
	wantExample(t, result, "changed: parse('", "000 → ")
	wantAllWritten(t, result)
}

func TestPythonStateIsSeenThroughFixturesAndOperators(t *testing.T) {
	result := findInPython(t, pythonShop, "test_cart.py::test_twice", "cart.py", "self.items[item] = count", "self.items[item] = self.items.get(item, 0) + count")
	wantQuestions(t, result)
	first := wantExample(t, result, `cart.add('tea', 3); cart['tea']: 3 → 5 (the reproducer)`)
	const want = "    cart.add('tea', 2)\n    cart.add('tea', 3)\n    assert cart['tea'] == 5\n"
	if got := string(first.GetTestOfAfter().GetFile().GetContent()); !strings.Contains(got, want) || strings.Contains(got, "unittest") {
		t.Errorf("the test is\n%s", got)
	}
	if strings.Contains(linesOf(result), "order") {
		t.Error("what differs from run to run is shown")
	}
	wantAllWritten(t, result)
}

func TestADjangoViewIsShownByItsRequestAndAnswer(t *testing.T) {
	needs.PythonIndex(t)
	result := findInPython(t, djangoShop, "shop/tests.py::Orders::test_anothers", "shop/views.py",
		"    return Http", "    if request.GET.get('user') == 'bob':\n        return HttpResponse('not yours', status=403)\n    return Http")
	wantQuestions(t, result)
	first := wantExample(t, result, "self.client.get('/order', {'user': 'bob'})", "200 the order of ann → 403 not yours", "(the reproducer)")
	wantExample(t, result, "as before: ", "200 the order of ann", `"bob" as `)
	if got := string(first.GetTestOfAfter().GetFile().GetContent()); !strings.Contains(got, "self.assertEqual(got.status_code, 403)") {
		t.Errorf("the test is\n%s", got)
	}
}
