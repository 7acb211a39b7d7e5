package server

import (
	"fmt"
	"log/slog"
	"os"
)

// LogLevel is the least severe level that is logged.
type LogLevel slog.Level

// UnmarshalText takes a level's name in any letter case.
func (l *LogLevel) UnmarshalText(name []byte) error {
	if (*slog.Level)(l).UnmarshalText(name) != nil {
		return fmt.Errorf("log_level is %q, but must be debug, info, warn or error", name)
	}
	return nil
}

func (l LogLevel) logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(l)}))
}

// ofQueue keeps River's routine counts, which come every few seconds, for the debug level.
func (l LogLevel) ofQueue() LogLevel {
	if slog.Level(l) == slog.LevelInfo {
		return LogLevel(slog.LevelWarn)
	}
	return l
}
