package resource

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/google/btree"

	"github.com/aksle-dev/aksle/internal/arm"
)

// View is all records at one instant. It never changes, and is safe for concurrent use.
type View struct {
	byID   *btree.BTreeG[indexed]
	byType *btree.BTreeG[indexed]
	byUse  *btree.BTreeG[indexed]
	byKey  *btree.BTreeG[indexed]
	head   int64
	// memo is nil in the view of a transaction, which changes.
	memo *sync.Map
}

type indexed struct {
	key    string
	record *Record
	// second is the record's key in byKey as it was put, since a transaction changes records in place.
	second string
}

var secondKeys = map[string]func(*Record) string{}

// IndexBy declares, from an init function, a key by which Keyed finds the records of a type.
func IndexBy(resourceType string, key func(*Record) string) { secondKeys[arm.Fold(resourceType)] = key }

// Keyed returns the records of a type that have a key, and lie below a scope. The empty scope holds everything.
func (v *View) Keyed(resourceType, key string, scope arm.ID) iter.Seq[*Record] {
	return ascend(v.byKey, secondKey(resourceType, key, scope+"/"), "")
}

func secondKey(resourceType, key string, id arm.ID) string {
	return arm.Fold(resourceType) + "\x00" + arm.Fold(key) + "\x00" + id.Key()
}

func newView() *View {
	less := func(a, b indexed) bool { return a.key < b.key }
	return &View{byID: btree.NewG(16, less), byType: btree.NewG(16, less), byUse: btree.NewG(16, less), byKey: btree.NewG(16, less)}
}

// clone is cheap: the trees are copied on write. It must not run twice at once on one view.
func (v *View) clone() *View {
	return &View{byID: v.byID.Clone(), byType: v.byType.Clone(), byUse: v.byUse.Clone(), byKey: v.byKey.Clone(), head: v.head}
}

func typeKey(resourceType string, id arm.ID) string {
	return arm.Fold(resourceType) + " " + id.Key()
}

func (v *View) put(record *Record) {
	entry := indexed{key: record.ID.Key(), record: record}
	id := arm.ID(entry.key) // which folds again at little cost
	if key := secondKeys[arm.Fold(record.Type)]; key != nil {
		entry.second = secondKey(record.Type, key(record), id)
	}
	if old, replaced := v.byID.ReplaceOrInsert(entry); replaced {
		v.unindex(old, entry)
	}
	if entry.second != "" {
		v.byKey.ReplaceOrInsert(indexed{key: entry.second, record: record})
	}
	v.byType.ReplaceOrInsert(indexed{key: typeKey(record.Type, id), record: record})
	for _, used := range record.Uses {
		v.byUse.ReplaceOrInsert(indexed{key: useKey(used, id), record: record})
	}
}

func useKey(used, user arm.ID) string { return used.Key() + "/\x00" + user.Key() }

func (v *View) remove(id arm.ID) {
	if old, ok := v.byID.Delete(indexed{key: id.Key()}); ok {
		v.unindex(old, indexed{})
	}
}

// unindex drops those of an entry's keys that the next, if there is one, may not write over.
func (v *View) unindex(old, next indexed) {
	id := arm.ID(old.key)
	if !next.record.Is(old.record.Type) {
		v.byType.Delete(indexed{key: typeKey(old.record.Type, id)})
	}
	if old.second != "" && old.second != next.second {
		v.byKey.Delete(indexed{key: old.second})
	}
	for _, used := range old.record.Uses {
		v.byUse.Delete(indexed{key: useKey(used, id)})
	}
}

// Get returns a record, or nil.
func (v *View) Get(id arm.ID) *Record {
	found, _ := v.byID.Get(indexed{key: id.Key()})
	return found.record
}

// List returns the records of a type below a scope, in order of id. The empty scope holds everything.
func (v *View) List(resourceType string, scope arm.ID) []*Record {
	return slices.Collect(v.ListAfter(resourceType, scope, ""))
}

// ListAfter is List from just after an id.
func (v *View) ListAfter(resourceType string, scope, after arm.ID) iter.Seq[*Record] {
	return ascend(v.byType, typeKey(resourceType, scope+"/"), typeKey(resourceType, after))
}

// HasAnyOf reports whether there is a record of any type of a provider's.
func (v *View) HasAnyOf(namespace string) bool {
	for range ascend(v.byType, arm.Fold(namespace)+"/", "") {
		return true
	}
	return false
}

// Below returns the records of any type below a scope, in order of id, from just after an id.
func (v *View) Below(scope, after arm.ID) iter.Seq[*Record] {
	return ascend(v.byID, scope.Key()+"/", after.Key())
}

func ascend(tree *btree.BTreeG[indexed], prefix, after string) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		tree.AscendGreaterOrEqual(indexed{key: max(prefix, after+"\x00")}, func(item indexed) bool {
			return strings.HasPrefix(item.key, prefix) && yield(item.record)
		})
	}
}

// LastBelow returns up to limit of the records below a scope, each before those that hold it.
func (v *View) LastBelow(scope arm.ID, limit int) (records []*Record) {
	v.byID.DescendLessOrEqual(indexed{key: scope.Key() + "/\xff"}, func(item indexed) bool {
		if !strings.HasPrefix(item.key, scope.Key()+"/") {
			return false
		}
		records = append(records, item.record)
		return len(records) < limit
	})
	return records
}

// UsesWithin returns the ids at or below a scope that records use, each with a record that does.
func (v *View) UsesWithin(scope arm.ID) iter.Seq2[arm.ID, *Record] {
	return func(yield func(arm.ID, *Record) bool) {
		for user := range ascend(v.byUse, scope.Key()+"/", "") {
			for _, used := range user.Uses {
				if used.Within(scope) && !yield(used, user) {
					return
				}
			}
		}
	}
}

// Anchor returns the record whose Holder counts for id: the top-level resource that id is or lies below,
// else id's own record.
func (v *View) Anchor(id arm.ID) *Record {
	const topLevel = 8 // subscriptions/S/resourceGroups/G/providers/NAMESPACE/TYPE/NAME
	if segments := arm.Segments(string(id)); len(segments) > topLevel {
		id = arm.Join(segments[:topLevel])
	}
	return v.Get(id)
}

// Memo computes a value once for a view, but each time within a transaction.
func Memo[T any](v *View, key any, compute func() T) T {
	if v.memo == nil {
		return compute()
	}
	value, ok := v.memo.Load(key)
	if !ok {
		value, _ = v.memo.LoadOrStore(key, compute())
	}
	return value.(T)
}
