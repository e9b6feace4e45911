package ledger

import (
	"fmt"
	"sync"
	"time"
)

// Period says how often a budget begins anew.
type Period string

// The values of [Period].
const (
	Forever Period = ""
	Daily   Period = "daily"
	Monthly Period = "monthly"
)

// around returns the bounds of the period that t is in. Those of Forever are zero.
func (p Period) around(t time.Time, zone *time.Location) (from, to time.Time) {
	if p == Forever {
		return from, to
	}
	year, month, day := t.In(zone).Date()
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if p == Daily {
		return midnight(date, zone), midnight(date.AddDate(0, 0, 1), zone)
	}
	first := date.AddDate(0, 0, 1-day)
	return midnight(first, zone), midnight(first.AddDate(0, 1, 0), zone)
}

// midnight returns the first moment of a date in zone. Where the clocks change at
// midnight there is no 00:00 or there are two, and time.Date promises nothing.
func midnight(date time.Time, zone *time.Location) time.Time {
	t := date.Add(-24 * time.Hour).In(zone)
	for {
		_, offset := t.Zone()
		_, change := t.ZoneBounds()
		wait := max(0, date.Sub(t)-time.Duration(offset)*time.Second)
		t = t.Add(wait)
		if change.IsZero() || t.Before(change) {
			return t
		}
		t = change
	}
}

// zones saves reading a zone's file for every run.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	// "Local" would differ between the machines of a fleet.
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("time zone %.80q is not a name such as Europe/Paris or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
