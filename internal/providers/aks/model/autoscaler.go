package model

import (
	"strconv"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
)

// AutoscalerProfile is the part of a cluster's autoScalerProfile that is acted on.
type AutoscalerProfile struct {
	ScanInterval, NewPodDelay, DelayAfterAdd, DelayAfterDelete, UnneededTime time.Duration

	Expander                         string
	Utilization                      float64
	BulkDelete                       int
	KeepSystemPods, KeepLocalStorage bool
}

// All values have been checked on admission.
func readAutoscaler(profile arm.Doc) AutoscalerProfile {
	delay := func(name string) time.Duration {
		value, _ := ParseDelay(profile.Text(name))
		return value
	}
	number := func(name string) float64 {
		value, _ := strconv.ParseFloat(profile.Text(name), 64)
		return value
	}
	return AutoscalerProfile{
		ScanInterval: delay("scan-interval"), NewPodDelay: delay("new-pod-scale-up-delay"), UnneededTime: delay("scale-down-unneeded-time"),
		DelayAfterAdd: delay("scale-down-delay-after-add"), DelayAfterDelete: delay("scale-down-delay-after-delete"),
		Expander: profile.Text("expander"), Utilization: number("scale-down-utilization-threshold"),
		BulkDelete:       int(number("max-empty-bulk-delete")),
		KeepSystemPods:   profile.Is("skip-nodes-with-system-pods", "true"),
		KeepLocalStorage: profile.Is("skip-nodes-with-local-storage", "true"),
	}
}

// ParseDelay reads a duration, or a number of seconds.
func ParseDelay(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}
