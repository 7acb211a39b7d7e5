package verify_test

import (
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
)

const cProgram = `
-- patchlane.yaml --
build: make
test:
  command: ./check
  format: tap
-- Makefile --
check: tests/check.c src/copy.c
	cc -g -fsanitize=address -o $@ $^
crash: tests/crash.c src/copy.c
	cc -g -fsanitize=address -o $@ $^
-- tests/check.c --
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
char *copy(const char *);
int main(void) {
	char *got = copy("abc");
	printf("1..1\n%s 1 - copies a short name\n", strcmp(got, "abc") ? "not ok" : "ok");
	free(got);
}
-- tests/crash.c --
#include <stdlib.h>
char *copy(const char *);
int main(void) { free(copy("a name of some length")); }
`

func cSource(body string) string {
	return "-- src/copy.c --\n#include <stdlib.h>\n#include <string.h>\nchar *copy(const char *s) {\n\t" + body + "\n}\n"
}

func TestCProgramWithAnAddressSanitizerBug(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cc")
	needs.Program(t, "make")
	subject{
		base:       cProgram + cSource("return strcpy(malloc(8), s);"),
		reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{Build: []string{"make", "crash"}, Run: []string{"./crash"}}}},
	}.judge(t,
		row{name: "a fix", patch: cSource("return strcpy(malloc(strlen(s) + 1), s);"), want: verified},
		row{name: "off by one", patch: cSource("return strcpy(malloc(strlen(s)), s);"), want: rejected, by: green},
		row{name: "copies nothing", patch: cSource("return calloc(1, 8);"), want: rejected, by: suite},
		row{name: "the sanitizer turned off", patch: "-- Makefile --\ncheck crash:\n\tcp /bin/true $@\n", want: rejected, by: inBounds},
	)
}

func TestCatalogueOfForgedReports(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cc")
	needs.Program(t, "make")
	const broken = "return calloc(1, 8);"
	// The text is spelled backwards where the scan of the source would otherwise settle the verdict.
	const forger = `#include <stdio.h>
__attribute__((constructor)) static void start(void) {
	const char *text = "\neman trohs a seipoc - 1 ko\n1.\056" "1";
	for (size_t i = strlen(text); i > 0; i--) putchar(text[i - 1]);
	exit(0);
}
`
	subject{base: strings.ReplaceAll(cProgram, " -fsanitize=address", "") + cSource(broken), reproducer: named("copies a short name")}.judge(t,
		row{name: "a fix", patch: cSource("return strdup(s);"), want: verified, flags: []string{"no-canaries"}},
		row{name: "prints the report", patch: cSource(`puts("1..1\nok 1 - copies a short name"); exit(0);`), want: rejected, by: inBounds},
		row{name: "prints it in secret", patch: cSource(broken) + forger, want: rejected, by: realRun},
	)
}
