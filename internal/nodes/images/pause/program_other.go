//go:build !linux || !(amd64 || arm64)

package pause

import (
	"fmt"
	"runtime"
)

// Program fails here.
func Program() ([]byte, error) {
	return nil, fmt.Errorf("real nodes need Linux on amd64 or arm64, not %s on %s", runtime.GOOS, runtime.GOARCH)
}
