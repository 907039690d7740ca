package kustomize

import (
	"bytes"
	"fmt"
	"regexp"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// checkAliases refuses YAML whose aliases multiply it, as kustomize would expand
// them without bound. Strings are checked too, since patches are YAML in strings.
func checkAliases(data []byte) error {
	if (aliasCounter{}).text(data) > maxAliasedNodes {
		return fmt.Errorf("YAML aliases expand to more than %d values", maxAliasedNodes)
	}
	return nil
}

const maxAliasedNodes = 1_000_000

var documentBreak = regexp.MustCompile(`\n---.*\n`)

// aliasCounter remembers how many values each node expands to.
type aliasCounter map[*yaml.Node]int

func (c aliasCounter) text(data []byte) int {
	if !bytes.Contains(data, []byte("&")) || !bytes.Contains(data, []byte("*")) {
		return 0
	}
	total := 0
	// Kustomize splits documents before it parses them, so a broken one must not hide the next.
	for _, document := range documentBreak.Split(string(data), -1) {
		var root yaml.Node
		if yaml.Unmarshal([]byte(document), &root) == nil && len(root.Content) > 0 && root.Content[0].Kind != yaml.ScalarNode {
			total += c.node(&root)
		}
	}
	return total
}

func (c aliasCounter) node(n *yaml.Node) int {
	if size, seen := c[n]; seen {
		return size
	}
	// A node met again while it is being counted contains itself.
	c[n] = maxAliasedNodes + 1
	size := 1 + len(n.Value)/64 + c.text([]byte(n.Value))
	if n.Alias != nil {
		size += c.node(n.Alias)
	}
	for _, child := range n.Content {
		size += c.node(child)
	}
	c[n] = min(size, maxAliasedNodes+1)
	return c[n]
}
