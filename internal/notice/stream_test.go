package notice

import (
	"bytes"
	"slices"
	"testing"
)

func TestAChildsNoticesArriveOnceAndWhole(t *testing.T) {
	var pipe bytes.Buffer
	pipe.WriteString("a library's stray line\n")
	first, second := Notice{Skipped, "a", "two\nlines"}, Notice{Assumed, "b", "text"}
	send := To(&pipe)
	for _, n := range []Notice{first, second, first} {
		send(n)
	}
	var got []Notice
	server := From(func(n Notice) { got = append(got, n) })
	for piece := range slices.Chunk(pipe.Bytes(), 7) {
		_, _ = server.Write(piece)
	}
	if !slices.Equal(got, []Notice{first, second}) {
		t.Errorf("got %v", got)
	}
}
