package golang

import (
	"bytes"
	"slices"
)

// crashWords start the lines that say how a process ended.
var crashWords = []string{"panic: ", "fatal error: ", "testing.tRunner.func1", "testing.fRunner.func1", "WARNING: DATA RACE"}

// isTranscriptLine picks the lines on which a result rests, however much the tests print around them.
func isTranscriptLine(line []byte) bool {
	return bytes.Contains(line, []byte(marker)) || endsInReceipt(line) ||
		slices.ContainsFunc(crashWords, func(word string) bool { return bytes.HasPrefix(line, []byte(word)) })
}

// endsInReceipt knows one by its form, as in "    a_test.go:12: K7QD2MXV4RABW3HZ6TNC5PJE".
func endsInReceipt(line []byte) bool {
	const length, base32 = 24, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	word := line[bytes.LastIndexByte(line, ' ')+1:]
	return len(word) == length+1 && string(bytes.TrimLeft(word, base32)) == "\n"
}
