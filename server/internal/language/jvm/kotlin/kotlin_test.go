package kotlin_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language/jvm/kotlin"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
)

const source = `@file:JvmName("Carts")
package shop

import java.time.Duration as Wait

/* fun no() { /* nested */ } */
@Suppress("}")
data class Cart<T : Any>
internal constructor(val items: List<T>) {
    var label = "a ${items.map { "}" }} \" b"
        private set
    val raw = """fun no() { "}""""
    companion object { const val MOST = '}' }
    override fun toString() = Cart::class.toString()
}
enum class State(val n: Int) { OPEN(1), @Deprecated("") SHUT(2); fun next() = OPEN }
fun <T : Comparable<T>> List<T>.middle(by: (T) -> Int = { 0 }): T =
    object : Picker<T> {}.pick()
fun interface Picker<T> { fun pick(): T }
`

func spell(members []outline.Member) (text string) {
	for _, m := range members {
		if text += " " + m.Kind + ":" + m.Name; m.Members != nil {
			text += "{" + spell(m.Members) + " }"
		}
	}
	return text
}

func TestDeclarationsAreToldFromTextAndExpressions(t *testing.T) {
	const want = " package: import:Wait type:Cart{ field:label field:raw type:Companion{ field:MOST } method:toString }" +
		" type:State{ constant:OPEN constant:SHUT method:next } method:middle type:Picker{ method:pick }"
	if got := spell(kotlin.Outline(source)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzMembersLieInOrderWithinTheSource(f *testing.F) {
	for end := range len(source) {
		f.Add(source[:end])
	}
	f.Fuzz(func(t *testing.T, source string) {
		at := 0
		for _, m := range kotlin.Outline(source) {
			if m.Start < at || m.End <= m.Start || m.End > len(source) {
				t.Fatalf("%+v, after %d", m, at)
			}
			at = m.End
		}
	})
}

func TestEachFormOfDeclarationIsNamed(t *testing.T) {
	for source, want := range map[string]string{
		"val size get() = items.size":                                       " field:size",
		"val <T> List<T>.last2 get(): T = this[1]":                          " field:last2",
		"operator fun get(i: Int) = 1":                                      " method:get",
		"fun <T> (() -> T).twice() = 1\nval (Int).half: Int get() = 1":      " method:twice field:half",
		"import a.B; class C { val d; };":                                   " import:B type:C{ field:d }",
		"val a = b ?:\n    object : C {}\nval d = e ?:\n    fun(f: G) = 1":  " field:a field:d",
		"class A {\n    companion object : B {}\n}":                         " type:A{ type:Companion }",
		"fun `it's (not) \"closed`() {}\nfun b() {}":                        " method:`it's (not) \"closed` method:b",
		"val a = $$\"\"\"${ $${b}\"\"\"\nval c = '\"'\nval d = \"${'$'}{\"": " field:a field:c field:d",
		"context(log: Log) fun a() {}":                                      " method:a",
	} {
		if got := spell(kotlin.Outline(source)); got != want {
			t.Errorf("got%s, want%s in\n%s", got, want, source)
		}
	}
}
