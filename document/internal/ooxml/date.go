package ooxml

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// takeTime notes a token that stands for part of a date or a time, if it is one.
func (s *section) takeTime(token string) bool {
	switch token {
	case "y", "e":
		s.year = true
	case "m":
		s.month = true
	case "d":
		s.day = true
	case "h", "s", "am/pm", "a/p":
		s.clock = true
	case "[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]":
		s.elapsed = true
	default:
		return false
	}
	return true
}

// moment writes a number of days in ISO form, if the format makes it a date or a time.
func (s section) moment(days float64, from1904 bool) (string, bool) {
	const lastDay, daySeconds = 2958465, 24 * 60 * 60 // the last is 9999-12-31
	date := s.year || s.day || (s.month && !s.clock && !s.elapsed)
	if !date && !s.clock && !s.elapsed {
		return "", false
	}
	if math.Abs(days) > lastDay || (date && days < 0) {
		return strconv.FormatFloat(days, 'f', -1, 64), true
	}
	seconds := int64(math.Round(math.Abs(days) * daySeconds))
	if !s.elapsed && !date {
		seconds %= daySeconds
	}
	layout := "2006-01-02"
	switch {
	case !date:
		clock := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if days < 0 {
			clock = "-" + clock
		}
		return clock, true
	case s.clock:
		layout = "2006-01-02T15:04:05"
	case !s.month && !s.day:
		layout = "2006"
	case s.year && !s.day:
		layout = "2006-01"
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case from1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days < 60: // Excel counts a 29 February in 1900
		epoch = epoch.AddDate(0, 0, 1)
	}
	return time.Unix(epoch.Unix()+seconds, 0).UTC().Format(layout), true
}
