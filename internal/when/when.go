// Package when reads times as people type them.
package when

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Examples shows each accepted form of a time.
const Examples = "10m, 14:05, '2026-03-01 14:05' or 2026-03-01T14:05:00Z"

// Range reads the values of --since and --until. One that is empty gives the zero time.
func Range(since, until string, now time.Time) (from, to time.Time, err error) {
	if from, _, err = parse(since, now); err != nil {
		return from, to, fmt.Errorf("--since %q: %w", since, err)
	}
	to, isTimeOfDay, err := parse(until, now)
	if err != nil {
		return from, to, fmt.Errorf("--until %q: %w", until, err)
	}
	isLaterToday := isTimeOfDay && to.Day() != now.Day() && to.AddDate(0, 0, 1).After(now)
	if isLaterToday && to.Before(from) {
		to = to.AddDate(0, 0, 1)
	}
	for isTimeOfDay && !from.IsZero() && to.AddDate(0, 0, -1).After(from) { // the first after --since
		to = to.AddDate(0, 0, -1)
	}
	if !to.IsZero() && to.Before(from) {
		return from, to, fmt.Errorf("--until, %s, is before --since, %s", to.Format(time.DateTime), from.Format(time.DateTime))
	}
	return from, to, nil
}

var (
	timesOfDay = []string{"15:04", time.TimeOnly}
	dates      = []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700"}
)

// parse reads a time of day as its latest occurrence, and a time with no zone in now's zone.
func parse(text string, now time.Time) (t time.Time, isTimeOfDay bool, err error) {
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return t, false, nil
	}
	if ago, isDuration := parseDuration(strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")); isDuration {
		return now.Add(-ago), false, nil
	}
	for _, layout := range timesOfDay {
		if clock, err := time.Parse(layout, text); err == nil {
			t = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, true, nil
		}
	}
	for _, layout := range dates {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), "T", " ", 1), now.Location()); err == nil && !t.IsZero() {
			return t.In(now.Location()), false, nil
		}
	}
	return t, false, errors.New("give how long ago or a time, such as " + Examples)
}

// parseDuration also knows days, as in 2d or 1d12h.
func parseDuration(text string) (_ time.Duration, isValid bool) {
	var days uint64
	if count, rest, hasDays := strings.Cut(text, "d"); hasDays {
		var err error
		if days, err = strconv.ParseUint(count, 10, 16); err != nil {
			return 0, false
		}
		text = "0s" + rest
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days)*24*time.Hour + rest
	return total, err == nil && total >= 0 && text != "0"
}
