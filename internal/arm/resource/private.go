package resource

import (
	"encoding/json"
	"fmt"

	"github.com/aksle-dev/aksle/internal/arm"
)

// SetPrivate stores the provider's state.
func (r *Record) SetPrivate(state any) {
	data, err := json.Marshal(state)
	if err != nil {
		panic(fmt.Sprintf("encode the state of %s: %v", r.ID, err))
	}
	r.Private, r.decoded = data, nil
}

// PrivateOf decodes the provider's state. The result is the caller's own to change.
func PrivateOf[T any](r *Record) *T {
	state, err := decodePrivate[T](r)
	if err != nil { // which ExpectPrivate rules out for a type
		panic(fmt.Sprintf("decode the state of %s: %v", r.ID, err))
	}
	return state
}

func decodePrivate[T any](r *Record) (*T, error) {
	state := new(T)
	if len(r.Private) == 0 {
		return state, nil
	}
	return state, json.Unmarshal(r.Private, state)
}

// EditPrivate changes the provider's state in an edited record.
func EditPrivate[T any](r *Record, change func(*T)) {
	state := PrivateOf[T](r)
	change(state)
	r.SetPrivate(state)
}

// Peek is PrivateOf for readers: it decodes a stored record once, and the result is shared.
func Peek[T any](r *Record) *T { return Derive(r, PrivateOf[T]) }

// Derive computes a value of a type once for a stored record, and anew each time for an edited one.
func Derive[T any](r *Record, compute func(*Record) *T) *T {
	if r.decoded == nil {
		return compute(r)
	}
	key := (*T)(nil)
	value, ok := r.decoded.Load(key)
	if !ok {
		value, _ = r.decoded.LoadOrStore(key, compute(r))
	}
	return value.(*T)
}

var privateChecks = map[string]func(*Record) error{}

// ExpectPrivate declares, from an init function, the state that a type's records hold. One that holds anything
// else is unreadable, so code that goes through all records of the type never meets it.
func ExpectPrivate[T any](resourceType string) {
	privateChecks[arm.Fold(resourceType)] = func(r *Record) error {
		state, err := decodePrivate[T](r)
		r.decoded.Store((*T)(nil), state)
		return err
	}
}

func init() {
	ExpectPrivate[Member](MemberType)
	ExpectPrivate[Operation](OperationType)
	ExpectPrivate[[]Noticed](NoticesType)
}
