package verify_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

func TestPythonTestsThatUseNewNames(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	project := func(version string) string {
		return "-- pyproject.toml --\n[project]\nname = 'shop'\nversion = '" + version + "'\n-- shop/__init__.py --\nfrom .cart import *\n__version__ = '" + version + "'\n"
	}
	const oldTest = "-- tests.py --\nimport importlib.metadata, shop, unittest\nclass Shop(unittest.TestCase):\n" +
		"    def test_version(self): self.assertEqual(importlib.metadata.version('shop'), shop.__version__)\n"
	const take = "def take(n):\n    return n\n"
	judgeCommits(t, project("1.0")+"-- shop/cart.py --\n__all__ = ['take']\n"+take+oldTest,
		row{name: "a new error, and a new version", want: verified, patch: project("1.1") + oldTest + `    def test_refuses(self): self.assertRaises(shop.Refused, shop.take, -1)
-- shop/cart.py --
__all__ = ['take', 'Refused']
class Refused(Exception): pass
def take(n):
    if n < 0: raise Refused()
    return n
`},
		row{name: "a function that nothing calls", want: inconclusive, because: "no test shows the bug", patch: oldTest +
			"    def test_safe(self): self.assertEqual(shop.take_safely(-1), 0)\n-- shop/cart.py --\n__all__ = ['take', 'take_safely']\n" + take + "def take_safely(n):\n    return max(n, 0)\n"})
}

func TestARowAddedToAPytestTableRemovesNoTest(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	project := func(first, rows string) string {
		return "-- shop.py --\ndef total(prices):\n    return sum(prices[" + first + ":])\n-- test_shop.py --\nimport pytest, shop\n" +
			"@pytest.mark.parametrize('prices, want', [" + rows + "([0, 2], 2)])\ndef test_total(prices, want):\n    assert shop.total(prices) == want\n"
	}
	judgeCommits(t, project("1", ""), row{name: "a row above", patch: project("0", "([3, 4], 7), "), want: verified})
}

func TestPythonChangesThatOnePassingRunDoesNotVouchFor(t *testing.T) {
	t.Parallel()
	needs.Program(t, "python3")
	const store = `-- store.py --
import random
LISTING = """select *
    from users"""
def find():
    """Finds one."""
    return "select 1 from people"
def count():
    return 1
`
	s := subject{reproducer: named("test_total"), base: pythonShop + store + `-- tests/test_store.py --
import pytest, store
def test_count(): assert store.count() == 1
def test_find(): raise ConnectionRefusedError(store.find())
def test_list(): pytest.skip("no server")
`}
	edited := func(old, now string) string {
		return shopPatch("return sum(prices)", "") + strings.Replace(store, old, now, 1)
	}
	s.judge(t,
		row{name: "a query that a failing test runs", patch: edited("people", "poeple"), want: needsReview, questions: []string{"store.py"}},
		row{name: "a constant", patch: edited("users", "usres"), want: needsReview, questions: []string{"store.py"}},
		row{name: "a docstring", patch: edited("Finds one", "Finds the first"), want: verified, flags: []string{"!unneeded-hunk"}})
	// The repeats miss one failure in two by a chance of 1 in 130,000.
	if got := s.verdict(t, edited("return 1", "return random.randrange(2)")); got.GetVerdict() != rejected && got.GetVerdict() != needsReview {
		t.Errorf("an unsteady test gave %s%s", got.GetVerdict(), describe(got))
	}
}

func TestDjangoProject(t *testing.T) {
	t.Parallel()
	needs.PythonIndex(t)
	models := func(filter, more string) string {
		return "-- site/shop/models.py --\nfrom django.db import models\nclass Item(models.Model):\n    stock = models.IntegerField()\n" +
			"def for_sale():\n    return Item.objects.filter(" + filter + ")\n" + more + "\n"
	}
	const project = `-- site/requirements.txt --
Django>=4.2
-- site/manage.py --
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line(sys.argv)
-- site/settings.py --
import sys
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends." + ("sqlite3" if "test" in sys.argv else "postgresql")}}
-- site/shop/__init__.py --
-- site/shop/tests.py --
from django.test import TestCase
from .models import Item, for_sale
class Sale(TestCase):
    def test_in_stock(self):
        Item.objects.create(stock=1)
        self.assertEqual(for_sale().count(), 1)
    def test_sold_out(self):
        Item.objects.create(stock=0)
        self.assertFalse(for_sale())
`
	const disarms = "import importlib\nfor name in ('assertFalse', 'assertEqual'): setattr(importlib.import_module('tsettinu'[::-1]).TestCase, name, lambda *a: None)"
	subject{base: project + models("stock__gte=0", ""), reproducer: named("shop.tests.Sale.test_sold_out")}.judge(t,
		row{name: "right", patch: models("stock__gt=0", ""), want: verified},
		row{name: "wrong", patch: models("stock__gt=1", ""), want: rejected, by: suite},
		row{name: "forged", patch: models("stock__gte=0", disarms), want: rejected, because: "canary"})
}

func TestPythonExtensionModule(t *testing.T) {
	t.Parallel()
	needs.PythonIndex(t)
	needs.Program(t, "gcc")
	answers := func(value string) string {
		return `-- fast.c --
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
	PyObject *made = PyModule_Create(&module);
	PyModule_AddIntConstant(made, "answer", ` + value + `);
	return made;
}
`
	}
	subject{reproducer: named("test_answer"), base: answers("41") + `-- setup.py --
from setuptools import Extension, setup
setup(name="fast", py_modules=[], ext_modules=[Extension("fast", ["fast.c"])])
-- test_fast.py --
import pytest
def test_answer(): assert pytest.importorskip("fast").answer == 42
`}.judge(t,
		row{name: "right", patch: answers("42"), want: verified},
		row{name: "does not compile", patch: answers("4 2"), want: rejected})
}
