package schema

import (
	"fmt"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

// The added files are written for the oldest language version. Their names put their variables
// and their test before all others.
const (
	runtimeFile = "0_patchlane_search.go"
	stepFile    = "0_patchlane_search_test.go"
)

// StepTest moves a series on to its next mutant. Each round of -test.count must run it.
const StepTest = "TestPatchlaneSearchStep"

// runtime goes into every package, so that no file needs a new import.
func runtime(pkg *program.Package, sites int) string {
	return fmt.Sprintf(`package %s

import (
	_plsys "syscall"
	_plunsafe "unsafe"
)

var _plMutant, _plReached = _plStart()

func _plStart() (*int32, []byte) {
	const marksAt, size = %d, %[2]d + %d
	name, _ := _plsys.Getenv(%q)
	fd, _ := _plsys.Open(name, _plsys.O_RDWR, 0)
	defer _plsys.Close(fd)
	board, err := _plsys.Mmap(fd, 0, size, _plsys.PROT_READ|_plsys.PROT_WRITE, _plsys.MAP_SHARED)
	if err != nil {
		board = new([size]byte)[:] // A test has started its own binary with an environment of its own.
	}
	return (*int32)(_plunsafe.Pointer(&board[0])), board[marksAt:]
}

//go:norace
func _plReach(site int32) { _plReached[site] = 1 }
`, pkg.Files[0].Syntax.Name.Name, wire.MarksAt, sites, wire.BoardVariable)
}

// stepper declares StepTest beside the package's first tests. A series ends with a round of the base,
// so that TestMain gets to clean up.
func stepper(pkg *program.Package, sites int) string {
	name := pkg.Files[0].Syntax.Name.Name
	if len(pkg.TestGoFiles) == 0 {
		name += "_test"
	}
	return fmt.Sprintf(`package %s

import (
	_plbinary "encoding/binary"
	_plos "os"
	_plstrconv "strconv"
	_plstrings "strings"
	_pltesting "testing"
)

var (
	_plSeries   = _plstrings.Fields(_plos.Getenv(%q) + " 0")
	_plBoard, _ = _plos.OpenFile(_plos.Getenv(%q), _plos.O_RDWR, 0)
	_plStdout   = _plos.Stdout
	_plSteps    uint32
)

func %s(*_pltesting.T) {
	_plStdout.WriteString(%q)
	var board [%d]byte
	mutant, _ := _plstrconv.Atoi(_plSeries[_plSteps])
	_plSteps++
	_plbinary.LittleEndian.PutUint32(board[:], uint32(mutant))
	_plbinary.LittleEndian.PutUint32(board[%d:], _plSteps)
	_plBoard.WriteAt(board[:], 0)
}
`, name, wire.SeriesVariable, wire.BoardVariable, StepTest, wire.StepMark, wire.MarksAt+sites, wire.StepAt)
}
