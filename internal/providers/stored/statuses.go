package stored

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Each line is a type, and its statuses for a create, an update, a PATCH and a deletion. `make generate` writes it.
//
//go:embed statuses.txt
var statusTable string

var statusesByType = sync.OnceValue(func() map[string][4]int {
	byType := map[string][4]int{}
	for line := range strings.Lines(statusTable) {
		var name string
		var s [4]int
		if _, err := fmt.Sscan(line, &name, &s[0], &s[1], &s[2], &s[3]); err != nil {
			panic(err) // the table is compiled in
		}
		byType[name] = s
	}
	return byType
})

// giveStatuses makes a type answer with those that its clients take for success.
func giveStatuses(t *resource.Type) {
	s := statusesByType()[arm.Fold(t.Name)]
	t.CreateStatus, t.UpdateStatus, t.PatchStatus = s[0], s[1], s[2]
	if s[3] != http.StatusOK { // which is the manager's own for a deletion that has ended
		t.DeleteStatus = s[3]
	}
}
