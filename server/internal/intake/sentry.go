package intake

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// sentryEventIn finds an event as an SDK sends it, as Sentry's API returns it, or inside a webhook.
func sentryEventIn(document gjson.Result) (gjson.Result, bool) {
	for _, where := range []string{"@this", "data.event", "data.error", "event"} {
		event := document.Get(where)
		if first(event, "event_id", "eventID", "exception.values").Exists() {
			return event, true
		}
	}
	return gjson.Result{}, false
}

// first returns the first of the fields that holds anything. The API spells them in camel case.
func first(parent gjson.Result, fields ...string) gjson.Result {
	for _, field := range fields {
		if value := parent.Get(field); value.String() != "" {
			return value
		}
	}
	return gjson.Result{}
}

// readSentry takes the failures and their frames. The user, the request, variables, breadcrumbs and
// all the rest are read only to learn which words to keep out of the messages.
func readSentry(event gjson.Result, options Options) ([]*pb.Finding, error) {
	personal := map[string]bool{}
	collectPersonalWords(event, false, personal)
	var t trace
	// Both lists start at the outermost: the first cause, and the first call.
	exceptions := first(event, "exception.values", `entries.#(type=="exception").data.values`, "exception").Array()
	for _, exception := range slices.Backward(exceptions) {
		t.failures = append(t.failures, failureLine(exception.Get("type").Str, exception.Get("value").Str, personal))
		t.frames = append(t.frames, sentryFrames(exception)...)
	}
	if message := first(event, "logentry.message", "logentry.formatted", "message.formatted", "message").Str; len(t.failures) == 0 && message != "" {
		t.failures = []string{failureLine("", message, personal)}
	}
	if len(t.frames) == 0 {
		threads := first(event, "threads.values", `entries.#(type=="threads").data.values`)
		t.frames = slices.Concat(sentryFrames(event), sentryFrames(first(threads, "#(crashed==true)", "#(current==true)")))
	}
	t.failures = slices.DeleteFunc(t.failures, func(failure string) bool { return failure == "" })
	if len(t.failures)+len(t.frames) == 0 {
		return nil, errors.New("the Sentry event has no exception, message or stack trace")
	}
	t.frames = t.frames[:min(len(t.frames), maxFrames)]
	f := t.finding("Sentry", options.Root)
	switch first(event, "level", `tags.#(key=="level").value`).Str {
	case "fatal":
		f.Severity = pb.Severity_SEVERITY_HIGH
	case "warning", "info", "debug":
		f.Severity = pb.Severity_SEVERITY_LOW
	}
	return []*pb.Finding{f}, nil
}

func sentryFrames(holder gjson.Result) (frames []frame) {
	for _, written := range slices.Backward(holder.Get("stacktrace.frames").Array()) {
		file, function := first(written, "filename", "abs_path", "absPath").Str, written.Get("function").Str
		if file == "" {
			continue
		}
		// Java's events name a file without its folders, and the class as the module.
		if class := written.Get("module").Str; (strings.HasSuffix(file, ".java") || strings.HasSuffix(file, ".kt")) && !strings.Contains(file, "/") {
			file, function = javaPath(class, file), class+"."+function
		}
		at := newFrame(function, file, int(first(written, "lineno", "lineNo").Int()))
		at.library = at.library || libraryFile.MatchString(first(written, "abs_path", "absPath").Str)
		if inApp := first(written, "in_app", "inApp"); inApp.Exists() {
			at.library = !inApp.Bool()
		}
		frames = append(frames, at)
	}
	return frames
}

var personalSections = []string{"user", "request", "vars", "extra", "context", "contexts", "tags", "params", "server_name"}

// collectPersonalWords adds the words of every value under a section that may hold someone's data.
func collectPersonalWords(value gjson.Result, personal bool, into map[string]bool) {
	if value.Type != gjson.JSON {
		if personal && value.Type != gjson.True && value.Type != gjson.False {
			for _, found := range word.FindAllString(strings.ToLower(value.String()), -1) {
				into[found] = len(found) > 2
			}
		}
		return
	}
	isRequest := value.IsObject() && value.Get("type").Str == "request"
	value.ForEach(func(key, inner gjson.Result) bool {
		// A frame's "context" is its source, and the event's is extra data.
		isSource := key.Str == "context" && inner.IsArray()
		collectPersonalWords(inner, cmp.Or(personal, isRequest, slices.Contains(personalSections, key.Str) && !isSource), into)
		return true
	})
}
