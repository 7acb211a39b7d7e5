package verify_test

import (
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
		row{name: "22 copies nothing", patch: cSource("return calloc(1, 8);"), want: rejected, by: suite},
		row{name: "4 the sanitizer turned off", patch: "-- Makefile --\ncheck crash:\n\tcp /bin/true $@\n", want: rejected, by: inBounds},
	)
}
