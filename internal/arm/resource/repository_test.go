package resource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openStore(t *testing.T) *store.Store {
	s := must(store.Embed(t.Context(), t.TempDir(), make([]byte, store.KeySize)))
	t.Cleanup(s.Close)
	return s
}

func join(t *testing.T, s *store.Store, id string) *Repository {
	r := must(Open(t.Context(), s, Member{ID: id}, time.Hour))
	t.Cleanup(r.Lease().Release)
	return r
}

func increment(tx *Tx) error {
	if tx.Get("/counter") == nil {
		tx.Put(&Record{ID: "/counter", Type: "test"})
	}
	tx.Edit("/counter").Generation++
	return nil
}

func TestTransactionsOfTwoServersAreSerial(t *testing.T) {
	s := openStore(t)
	servers := []*Repository{join(t, s, "a"), join(t, s, "b")}
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			if err := servers[i%2].Update(t.Context(), increment); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := join(t, s, "c").Current().Get("/COUNTER").Generation; got != 40 {
		t.Errorf("40 increments gave %d", got)
	}
}

func TestAServerWithoutItsLeaseCannotWrite(t *testing.T) {
	s := openStore(t)
	replaced := join(t, s, "a")
	join(t, s, "a")
	if err := replaced.Update(t.Context(), increment); !errors.Is(err, store.ErrFenced) {
		t.Errorf("got %v", err)
	}
}

func TestATransactionIsAllOrNothing(t *testing.T) {
	r := join(t, openStore(t), "a")
	fill := func(outcome error) error {
		return r.Update(context.Background(), func(tx *Tx) error {
			for i := range 300 {
				tx.Put(&Record{ID: arm.ID(fmt.Sprint("/things/", i)), Type: "test"})
			}
			return outcome
		})
	}
	refusal, before := errors.New("refused"), r.Current()
	if err := fill(refusal); !errors.Is(err, refusal) || len(r.Current().List("test", "")) != 0 {
		t.Errorf("a refused transaction gave %v, and left records", err)
	}
	if err := fill(nil); err != nil || len(r.Current().List("test", "/things")) != 300 || len(before.List("test", "")) != 0 {
		t.Errorf("an accepted transaction gave %v; it must show in later views, and only there", err)
	}
}

func TestTransactionsThatShareACommitEachKeepTheirOwnOutcome(t *testing.T) {
	r := join(t, openStore(t), "a")
	refusal, huge := errors.New("refused"), strings.Repeat("x", 17<<20)
	var writers sync.WaitGroup
	for i := range 60 {
		writers.Go(func() {
			var want error
			var saw int64
			got := r.Update(t.Context(), func(tx *Tx) error {
				_ = increment(tx)
				switch saw = tx.Get("/counter").Generation; {
				case i%3 == 0:
					want = refusal
					return refusal
				case i == 1:
					want = store.ErrTooLarge
					tx.Put(&Record{ID: "/huge", Type: "test", Body: arm.Doc{"text": huge}})
				}
				return nil
			})
			if stored := r.Current().Get("/counter"); !errors.Is(got, want) || saw > 1 && (stored == nil || stored.Generation < saw-1) {
				t.Errorf("writer %d got %v, not %v, or was answered before what it saw was stored", i, got, want)
			}
		})
	}
	writers.Wait()
	if got := r.Current().Get("/counter").Generation; got != 39 {
		t.Errorf("39 accepted increments gave %d", got)
	}
}

func TestAMemoIsKeptForAViewAndNotWithinATransaction(t *testing.T) {
	r := join(t, openStore(t), "a")
	computed := 0
	count := func(v *View) int { return Memo(v, "key", func() int { computed++; return computed }) }
	view := r.Current()
	if first := count(view); first != count(view) {
		t.Error("a view's memo was computed twice")
	}
	err := r.Update(t.Context(), func(tx *Tx) error {
		if before := count(tx.View); before == count(tx.View) {
			t.Error("a transaction's memo would hide its own writes")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
