//go:build clients

package clients

import (
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestTheJavaScriptSDKCreatesACluster(t *testing.T) {
	t.Parallel()
	node := shared(t).Command("node", "main.js")
	node.Dir = nodeExample(t, "javascript")
	h.Equal(t, "nodes", len(h.NewKube(t, []byte(h.Run(t, node))).Nodes(t, "system")), 2)
}
