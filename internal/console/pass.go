package console

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// passKind is a kind of secret that stands for a principal for a while. Passes are records, so every server knows them.
type passKind struct {
	recordType string
	lifetime   time.Duration
}

var (
	// A link lasts long enough to read a browser's warning about the certificate.
	link    = passKind{"consolelink", 5 * time.Minute}
	session = passKind{"consolesession", 12 * time.Hour}
)

// pruneBatch keeps a transaction within the store's limit.
const pruneBatch = 100

type pass struct {
	Caller resource.Caller `json:"caller"`
	Expiry time.Time       `json:"expiry"`
}

// id holds only the secret's digest.
func (k passKind) id(secret string) arm.ID {
	return arm.ID(fmt.Sprintf("/%s/%x", k.recordType, sha256.Sum256([]byte(secret))))
}

// issue returns the secret of a new pass, and removes some that have expired.
func (k passKind) issue(tx *resource.Tx, caller resource.Caller, now time.Time) string {
	expired := slices.DeleteFunc(tx.List(k.recordType, ""), func(r *resource.Record) bool {
		return now.Before(resource.Peek[pass](r).Expiry)
	})
	for _, record := range expired[:min(len(expired), pruneBatch)] {
		tx.Delete(record.ID)
	}
	secret := rand.Text()
	record := &resource.Record{ID: k.id(secret), Type: k.recordType}
	record.SetPrivate(pass{Caller: caller, Expiry: now.Add(k.lifetime)})
	tx.Put(record)
	return secret
}

// holder returns whom a secret stands for, if it still does.
func (k passKind) holder(view *resource.View, secret string, now time.Time) (resource.Caller, bool) {
	record := view.Get(k.id(secret))
	if record == nil {
		return resource.Caller{}, false
	}
	p := resource.Peek[pass](record)
	return p.Caller, now.Before(p.Expiry)
}
