package admit

import (
	"slices"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var maintenanceInvalid = arm.NewRule("maintenance-invalid", 400, "InvalidParameter", arm.Inferred,
	"A maintenance configuration has an unknown name, or not exactly one schedule.")

var maintenanceNames = []string{"default", "aksManagedAutoUpgradeSchedule", "aksManagedNodeOSUpgradeSchedule"}

// Maintenance checks and stores a window. Aksle starts no upgrade by itself, so nothing waits for one.
func Maintenance(w *resource.Write) error {
	if !slices.ContainsFunc(maintenanceNames, func(name string) bool { return arm.Same(name, w.ID.Name()) }) {
		return maintenanceInvalid.Refuse("name",
			"A maintenance configuration is named %s, not %q.", strings.Join(maintenanceNames, ", "), w.ID.Name())
	}
	window := w.New.Body.Ensure("properties").Object("maintenanceWindow")
	if window == nil {
		return nil
	}
	if len(window.Object("schedule")) != 1 {
		return maintenanceInvalid.Refuse("maintenanceWindow.schedule",
			"A schedule needs exactly one of daily, weekly, absoluteMonthly and relativeMonthly.")
	}
	window.Default("utcOffset", "+00:00")
	window.Default("startDate", w.OldBody().Get("properties.maintenanceWindow.startDate"))
	window.Default("startDate", time.Now().UTC().Format(time.DateOnly))
	return nil
}
