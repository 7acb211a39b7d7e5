// Probe does, inside a sandbox, the things that a shell cannot do in the same way everywhere.
package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return value
}

func main() {
	switch arg := os.Args[len(os.Args)-1]; os.Args[1] {
	case "dial":
		fmt.Printf("%s", must(io.ReadAll(must(net.DialTimeout("tcp", arg, 5*time.Second)))))
	case "await":
		for {
			if conn, err := net.Dial("tcp", arg); err == nil {
				fmt.Printf("%s", must(io.ReadAll(conn)))
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	case "serve":
		for listener := must(net.Listen("tcp", arg)); ; {
			conn := must(listener.Accept())
			fmt.Fprint(conn, "served")
			conn.Close()
		}
	case "interfaces":
		for _, found := range must(net.Interfaces()) {
			if found.Flags&net.FlagUp != 0 {
				fmt.Println(found.Name)
			}
		}
	case "hog":
		memory := make([]byte, must(strconv.Atoi(arg))<<20)
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		time.Sleep(time.Hour)
		runtime.KeepAlive(memory)
	case "linger":
		// Leaves a process in a session of its own, holding a lock and the output.
		lock := must(os.Create(arg))
		must(0, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
		child := exec.Command("sleep", "3600")
		child.Stdout, child.ExtraFiles, child.SysProcAttr = os.Stdout, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
		must(0, child.Start())
	case "lock":
		must(0, syscall.Flock(int(must(os.Open(arg)).Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
	case "idle":
		time.Sleep(time.Hour)
	}
}
